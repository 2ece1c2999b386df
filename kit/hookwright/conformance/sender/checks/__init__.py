"""The sender checks. Each module registers its own, in the order that reports show them."""

from collections.abc import Collection, Sequence

from hookwright.conformance.results import CheckResult
from hookwright.conformance.sender.checks.base import CHECKS, Case, Verdict, skip
from hookwright.conformance.sender.record import Record
from hookwright.conformance.sender.timeline import timeline
from hookwright.contract import Contract

# isort: off
from hookwright.conformance.sender.checks import messages, identity, retries, deadlines, isolation  # noqa: F401

__all__ = ["CHECKS", "judge"]

CONTROL_CHECK = "delivery"
MAX_EVIDENCE = 12


def judge(
    contract: Contract, secrets: Sequence[str], record: Record, chosen: Collection[str] = CHECKS
) -> list[CheckResult]:
    """The chosen checks' results. The control's always comes first, with every exchange and the timeline."""
    case = Case(contract, secrets, record)
    results = []
    for check in CHECKS.values():
        if check.id == CONTROL_CHECK:
            verdict, data = check.judge(case), {"timeline": timeline(case.timing)}
            followed = [attempt for delivery in record.deliveries for attempt in delivery.followed]
            evidence = [*record.attempts, *followed, *record.strays]
        elif check.id in chosen:
            verdict, data = check.judge(case) if case.attempts else _nothing_to_judge(), {}
            evidence = list(dict.fromkeys(verdict.evidence))[:MAX_EVIDENCE]
        else:
            continue
        exchanges = tuple(attempt.exchange() for attempt in dict.fromkeys([*verdict.evidence[:1], *evidence]))
        results.append(
            CheckResult(
                check.id,
                check.title,
                check.level,
                verdict.status,
                verdict.detail,
                check.why,
                check.fix,
                exchanges,
                data=data,
            )
        )
    return results


def _nothing_to_judge() -> Verdict:
    return skip("No event arrived whole, so there is nothing to judge.")
