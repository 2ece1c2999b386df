"""What a sender check is: a pure function from a record to a verdict."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from hookwright.conformance.results import Level, Status
from hookwright.conformance.sender.record import Attempt, Record, Step
from hookwright.conformance.sender.timing import Timing
from hookwright.contract import Contract


class Case:
    """All that a check may look at."""

    def __init__(self, contract: Contract, secrets: Sequence[str], record: Record) -> None:
        self.contract, self.secrets, self.record = contract, secrets, record
        self.profile = contract.require_profile()
        self.timing = Timing(self.profile, record)
        self.steps = list(record.steps())
        # An attempt whose body could not be read fails one check, and is no evidence for the rest.
        self.attempts = [attempt for attempt in record.attempts if not attempt.problem]

    def event_id(self, attempt: Attempt) -> str | None:
        return self.profile.event.read_id(attempt.headers, attempt.payload)

    @cached_property
    def pairs(self) -> list[tuple[Attempt, Attempt]]:
        """Each attempt that was retried, with its retry."""
        pairs = ((step.attempt, step.retry) for step in self.steps if step.retry)
        return [(first, second) for first, second in pairs if not (first.problem or second.problem)]


@dataclass(frozen=True, slots=True)
class Verdict:
    status: Status
    detail: str
    evidence: Sequence[Attempt] = ()  # the most telling first


Finding = tuple[str, Sequence[Attempt]]


@dataclass(frozen=True, slots=True)
class Check:
    id: str
    level: Level
    title: str
    why: str
    fix: str
    judge: Callable[[Case], Verdict]


CHECKS: dict[str, Check] = {}
Judge = Callable[[Case], Verdict]


def check(id: str, level: Level, title: str, *, why: str, fix: str) -> Callable[[Judge], Judge]:
    def register(judge: Judge) -> Judge:
        CHECKS[id] = Check(id, level, title, why, fix, judge)
        return judge

    return register


def skip(reason: str) -> Verdict:
    return Verdict("skip", reason)


def found(status: Status, findings: Iterable[Finding]) -> Verdict | None:
    """One verdict for a list of faults, or None if there are none. It spells out the first three."""
    findings = list(findings)
    if not findings:
        return None
    texts = list(dict.fromkeys(text for text, _ in findings))
    more = f" And {len(texts) - 3} more like these." if len(texts) > 3 else ""
    return Verdict(status, " ".join(texts[:3]) + more, [attempt for _, evidence in findings for attempt in evidence])


def both(step: Step) -> list[Attempt]:
    return [step.attempt, step.retry] if step.retry else [step.attempt]


def listing(items: Iterable[object]) -> str:
    return ", ".join(sorted({str(item) for item in items}))


def no_retry_seen(case: Case) -> Verdict:
    """The verdict of a check that compares attempts, when no event had two."""
    retry = case.profile.retry
    if retry.delays == ():
        return skip("The profile says that nothing is retried.")
    if retry.delays is None and retry.span is None:
        return skip("No retry came, and the profile does not say when one is due.")
    return Verdict("unobserved", "No retry came in the time watched.")
