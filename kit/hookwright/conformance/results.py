"""What a run found, for either role: exchanges, verdicts and the report."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, Literal

from hookwright.errors import HookwrightError
from hookwright.text import suggestion

if TYPE_CHECKING:
    from hookwright.conformance.redaction import Redactor

Status = Literal["pass", "fail", "warn", "unobserved", "skip"]
Level = Literal["must", "should"]
Role = Literal["receiver", "sender"]
STATUSES: tuple[Status, ...] = ("pass", "fail", "warn", "unobserved", "skip")


@dataclass(frozen=True, slots=True)
class Exchange:
    """One request and its answer, whichever side we played."""

    url: str
    request_headers: Mapping[str, str]
    request_body: bytes
    status: int | None = None  # None: no answer, and `error` says why
    response_headers: Mapping[str, str] = field(default_factory=dict)
    response_body: bytes = b""
    error: str | None = None
    started: float = 0.0  # Unix seconds
    seconds: float = 0.0
    label: str = ""  # what the request was, in a few words
    method: str = "POST"
    timed_out: bool = False
    reached: bool = True  # False: no connection was made, or TLS or the proxy failed
    request_size: int | None = None  # the whole body's size, once a report has cut it

    @property
    def ok(self) -> bool:
        return self.status is not None and 200 <= self.status < 300

    @property
    def answer(self) -> str:
        return str(self.status) if self.status else f"no answer ({self.error})"


@dataclass(frozen=True, slots=True)
class CheckResult:
    id: str
    title: str
    level: Level
    status: Status
    detail: str = ""  # what was seen. Quote no bodies here: cutting one could leave half a secret
    why: str = ""
    fix: str = ""
    exchanges: tuple[Exchange, ...] = ()  # the most telling first
    known: bool = False  # listed as a known failure; set by `make_report`
    seconds: float = 0.0
    data: Mapping[str, Any] = field(default_factory=dict)  # JSON for a format to draw, such as a schedule


@dataclass(frozen=True, slots=True)
class Report:
    """Made by `make_report`, so it is safe to publish."""

    role: Role
    target: str
    contract: str
    checks: tuple[CheckResult, ...]
    strict: bool = False
    started: float = 0.0
    seconds: float = 0.0
    notes: tuple[str, ...] = ()

    def blocks(self, check: CheckResult) -> bool:
        """Whether this result makes the run exit 1."""
        return not check.known and check.status in (("fail", "warn", "unobserved") if self.strict else ("fail",))

    @property
    def exit_code(self) -> int:
        return int(any(map(self.blocks, self.checks)))

    @property
    def counts(self) -> dict[Status, int]:
        found = Counter(check.status for check in self.checks)
        return {status: found[status] for status in STATUSES}

    def __getitem__(self, check_id: str) -> CheckResult:
        return {check.id: check for check in self.checks}[check_id]


def fits(check_id: str, patterns: Iterable[str]) -> bool:
    """Whether an id is named by an id, a group (`signature`) or a pattern (`time.*`)."""
    return any(fnmatchcase(check_id, pattern) or check_id.startswith(pattern + ".") for pattern in patterns)


def select(ids: Sequence[str], only: Sequence[str] = (), skip: Sequence[str] = ()) -> list[str]:
    """The chosen ids, in their own order. A pattern that fits none is an error."""
    for pattern in (*only, *skip):
        if not any(fits(check_id, [pattern]) for check_id in ids):
            raise HookwrightError(f"no check matches {pattern!r}.{suggestion(pattern, ids)} --list shows them all.")
    chosen = [check_id for check_id in ids if (not only or fits(check_id, only)) and not fits(check_id, skip)]
    if not chosen:
        raise HookwrightError("--only and --skip leave no check to run.")
    return chosen


def make_report(
    role: Role,
    target: str,
    contract: str,
    checks: Iterable[CheckResult],
    redactor: "Redactor",
    *,
    strict: bool = False,
    known: Sequence[str] = (),
    started: float = 0.0,
    seconds: float = 0.0,
    notes: Iterable[str] = (),
) -> Report:
    """Mark the known failures and redact everything, once, before any format sees it."""
    results = tuple(
        replace(redactor.result(check), known=check.status not in ("pass", "skip") and fits(check.id, known))
        for check in checks
    )
    mended = [
        f"{pattern} is listed as a known failure, and now passes."
        for pattern in known
        if {check.status for check in results if fits(check.id, [pattern])} == {"pass"}
    ]
    notes = (*map(redactor.text, notes), *mended)
    return Report(role, redactor.url(target), contract, results, strict, started, seconds, notes)
