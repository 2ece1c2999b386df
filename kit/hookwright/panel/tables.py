"""The panel's tables. A released migration never changes: add another."""

from hookwright.storage import Database

MIGRATIONS = [
    [
        """CREATE TABLE hookwright_keys (
            id TEXT PRIMARY KEY,
            owner TEXT,                       -- NULL: the operator
            name TEXT NOT NULL,
            created DOUBLE PRECISION NOT NULL,
            digest {bytes} NOT NULL UNIQUE    -- SHA-256 of the key, which is random
        )""",
        """CREATE TABLE hookwright_sessions (
            digest {bytes} PRIMARY KEY,       -- SHA-256 of the cookie
            signed_in_with TEXT NOT NULL,     -- a key's id, or a MAC of HOOKWRIGHT_API_TOKEN under the cookie
            owner TEXT NOT NULL,              -- whose endpoints it shows; the operator can change it
            expires DOUBLE PRECISION NOT NULL,
            notice {bytes}                    -- encrypted JSON, for the next page to show once
        )""",
        "CREATE INDEX hookwright_sessions_expires ON hookwright_sessions (expires)",
        "CREATE TABLE hookwright_alert_addresses (owner TEXT PRIMARY KEY, address TEXT NOT NULL)",
        """CREATE TABLE hookwright_test_sends (
            owner TEXT PRIMARY KEY, since DOUBLE PRECISION NOT NULL, sent BIGINT NOT NULL
        )""",
    ]
]


def migrate(database: Database) -> None:
    database.migrate("panel", MIGRATIONS)
