"""Load a schema and its profile, list its events, validate a payload, read the retry policy."""

from hookwright.contract.loading import load_contract
from hookwright.contract.location import Headers, Location
from hookwright.contract.model import ANY_TYPE, Contract, Event, Schema, matches
from hookwright.contract.normalising import normalise
from hookwright.contract.profile import Profile
from hookwright.contract.profiles import load_profile
from hookwright.contract.validation import Fault

__all__ = [
    "ANY_TYPE",
    "Contract",
    "Event",
    "Fault",
    "Headers",
    "Location",
    "Profile",
    "Schema",
    "load_contract",
    "load_profile",
    "matches",
    "normalise",
]
