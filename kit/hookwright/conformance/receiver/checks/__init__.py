"""Every receiver check, in the order in which they run. What may upset a receiver comes late."""

from hookwright.conformance.receiver.checks import (
    answers,
    bodies,
    duplicates,
    failures,
    forgeries,
    freshness,
    races,
    signatures,
    variety,
)
from hookwright.conformance.receiver.model import Check

CHECKS: tuple[Check, ...] = tuple(
    value
    for module in (answers, bodies, variety, signatures, forgeries, freshness, duplicates, races, failures)
    for value in vars(module).values()
    if isinstance(value, Check)
)
