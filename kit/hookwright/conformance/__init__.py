"""Judge a receiver or a sender against a contract. Imports nothing, so that the pytest plugin loads at no cost."""
