"""Hookwright: a kit for people who send or receive webhooks. The names below are its public API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hookwright.contract import Contract as Contract
    from hookwright.contract import Fault as Fault
    from hookwright.contract import Profile as Profile
    from hookwright.contract import load_contract as load_contract
    from hookwright.contract import load_profile as load_profile
    from hookwright.errors import HookwrightError as HookwrightError
    from hookwright.receiver import ReceivedEvent as ReceivedEvent
    from hookwright.receiver import Receiver as Receiver
    from hookwright.signing import Signer as Signer
    from hookwright.signing import VerificationError as VerificationError

__version__ = "0.1.0"

# Each name is imported when first used, so that a command or a receiver loads only what it needs.
_MODULES = {
    "Contract": "contract",
    "Fault": "contract",
    "Profile": "contract",
    "load_contract": "contract",
    "load_profile": "contract",
    "HookwrightError": "errors",
    "ReceivedEvent": "receiver",
    "Receiver": "receiver",
    "Signer": "signing",
    "VerificationError": "signing",
}


if not TYPE_CHECKING:  # a type checker that saw this would accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'hookwright' has no attribute {name!r}")
        return getattr(import_module(f"hookwright.{_MODULES[name]}"), name)
