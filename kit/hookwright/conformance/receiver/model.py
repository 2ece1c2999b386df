"""What a receiver check is: its description, and either a list of requests or a scenario."""

from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from hashlib import sha256
from typing import TYPE_CHECKING, Literal

from hookwright.conformance.results import Exchange, Level, Status
from hookwright.samples import Message

if TYPE_CHECKING:
    from hookwright.conformance.receiver.forge import Forge
    from hookwright.conformance.receiver.session import Session


@dataclass(frozen=True, slots=True)
class Request:
    headers: Mapping[str, str]
    body: bytes
    message: Message
    has_id: bool = True
    cuts: tuple[int, ...] = ()  # where to pause while writing the body

    @property
    def event_id(self) -> str:
        """What an observer knows the event by: its id or, where the profile has none, the body's SHA-256."""
        return self.message.id if self.has_id else sha256(self.body).hexdigest()

    def with_headers(self, changes: Mapping[str, str | None]) -> "Request":
        """A copy with headers set, or removed where the value is None. Nothing is signed again."""
        return replace(
            self, headers={name: text for name, text in {**self.headers, **changes}.items() if text is not None}
        )

    def with_body(self, body: bytes) -> "Request":
        return replace(self, body=body)


@dataclass(frozen=True, slots=True)
class Case:
    """One request, and what a sound receiver does with it."""

    label: str
    expect: Literal["accept", "refuse"]
    make: Callable[[], Request]  # signs when called, with a new event, so call it at the moment of sending
    acts: bool = True  # False: a receiver may acknowledge it and do nothing
    leeway: float | None = None  # seconds after which the request leaves the time window
    baseline: Callable[[], Request] | None = (
        None  # the same without the oddity; if that is refused too, nothing is shown
    )


@dataclass(frozen=True, slots=True)
class Sent:
    request: Request
    exchange: Exchange


@dataclass(frozen=True, slots=True)
class Verdict:
    status: Status
    detail: str
    exchanges: tuple[Exchange, ...] = ()


def verdict(status: Status, detail: str, *evidence: Sent) -> Verdict:
    return Verdict(status, detail, tuple(sent.exchange for sent in evidence))


class NotApplicable(Exception):
    """The profile or the schema gives nothing to check. The check is `skip`."""


class NotSeen(Exception):
    """What the check is about could not be seen. The check is `unobserved`."""

    def __init__(self, reason: str, *evidence: Sent) -> None:
        super().__init__(reason)
        self.verdict = verdict("unobserved", reason, *evidence)


class Wait(Enum):
    """What a scenario yields. All scenarios wait together, so a run pays for each wait once."""

    EFFECTS = "until what was sent has had its effects"
    END = "until every other scenario has sent all that it will"


Steps = Generator[Wait, None, Verdict]
Scenario = Callable[["Session"], Steps | Verdict]
Cases = Callable[["Forge"], Iterable[Case]]


@dataclass(frozen=True, slots=True)
class Check:
    id: str
    title: str
    level: Level  # a broken must is `fail`, a broken should is `warn`
    why: str
    fix: str
    cases: Cases | None = field(default=None, repr=False)
    scenario: Scenario | None = field(default=None, repr=False)


def cases(id: str, title: str, level: Level, *, why: str, fix: str) -> Callable[[Cases], Check]:
    """Make a check of a function that lists independent requests."""
    return lambda function: Check(id, title, level, why, fix, cases=function)


def scenario(id: str, title: str, level: Level, *, why: str, fix: str) -> Callable[[Scenario], Check]:
    """Make a check of a function that sends requests itself and returns a verdict."""
    return lambda function: Check(id, title, level, why, fix, scenario=function)
