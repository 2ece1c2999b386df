"""Judge a receiver: `ReceiverSuite(contract, url, secret, observer=...).run()`."""

from collections.abc import Iterator

from hookwright.conformance.receiver.checks import CHECKS
from hookwright.conformance.receiver.events import Events
from hookwright.conformance.receiver.forge import Forge
from hookwright.conformance.receiver.model import Case, Check, NotApplicable, Request
from hookwright.conformance.receiver.observers import CountCommand, Observer, Sink
from hookwright.conformance.receiver.run import ReceiverSuite
from hookwright.contract import Contract

__all__ = ["CHECKS", "Case", "Check", "CountCommand", "Observer", "ReceiverSuite", "Request", "Sink", "requests_for"]


def requests_for(contract: Contract, secret: str) -> Iterator[tuple[Check, Case, Request]]:
    """Every request that stands alone, for replay with no HTTP. Each is signed as it is yielded."""
    forge = Forge(Events(contract), secret)
    for check in CHECKS:
        try:
            cases = list(check.cases(forge)) if check.cases else []
        except NotApplicable:
            continue
        for case in cases:
            try:
                yield check, case, case.make()
            except NotApplicable:
                continue
