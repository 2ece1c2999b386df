"""Checks that compare requests: a retry is the same event, and two events are never taken for one."""

from collections.abc import Iterator
from typing import Any

from hookwright.conformance.sender.checks.base import Case, Finding, Verdict, check, found, no_retry_seen, skip
from hookwright.conformance.sender.record import Attempt
from hookwright.conformance.sender.timing import earliest
from hookwright.contract import Location, pointer
from hookwright.files import parse_body
from hookwright.text import counted


@check(
    "id.stable",
    "must",
    "An event keeps its id on every retry",
    why="Receivers know a duplicate by its id. With a new one, they act twice.",
    fix="Make the id once, when the event is stored.",
)
def id_stable(case: Case) -> Verdict:
    if not case.profile.event.id:
        return skip("The profile does not say where the id is.")
    faults: list[Finding] = [
        ("A retry came with another id.", [second, first])
        for first, second in case.pairs
        if case.event_id(first) != case.event_id(second)
    ]
    if case.record.mode == "hand":
        faults += _lookalikes(case)
    kept = [second for first, second in case.pairs if case.event_id(first)]
    return found("fail", faults) or _kept(case, kept, "the id")


def _lookalikes(case: Case) -> Iterator[Finding]:
    """With one URL for all events, a retry under a new id looks like a new event that came just when it was due."""
    timing, event = case.timing, case.profile.event
    volatile = (*event.id, *event.time)
    for step in case.steps:
        if timing.expected(step) != "retry" or not timing.missing(step) or (delay := timing.delay(step)) is None:
            continue
        for other in (delivery.attempts[0] for delivery in case.record.arrived if delivery is not step.delivery):
            on_time = earliest(delay) <= other.at - step.attempt.at <= timing.latest(delay) + step.attempt.seconds
            if on_time and _content(case, other, *volatile) == _content(case, step.attempt, *volatile):
                yield "When a retry was due, the same payload came under a new id.", [other, step.attempt]


@check(
    "id.distinct",
    "must",
    "Each event has its own id",
    why="Receivers drop an event whose id they have seen.",
    fix="Make ids from enough randomness, not from the time, the content or a counter that restarts.",
)
def id_distinct(case: Case) -> Verdict:
    event = case.profile.event
    if not event.id:
        return skip("The profile does not say where the id is.")
    firsts = [delivery.attempts[0] for delivery in case.record.arrived if case.event_id(delivery.attempts[0])]
    # With one URL for all events, a new event under an old id looks like a retry of one that was delivered.
    reused: list[Finding] = [
        ("An id that had been delivered came again with another body.", [step.retry, step.attempt])
        for step in case.steps
        if case.record.mode == "hand" and step.retry and case.timing.kind(step) == "success"
        if _content(case, step.attempt) != _content(case, step.retry)
    ]
    if len(firsts) < 2 and not reused:
        return Verdict("unobserved", "Fewer than two events came with an id.")
    return (
        found("fail", [*reused, *_shared(firsts, event.id, "Different events came with the same id.")])
        or found("warn", _shared(firsts, event.delivery, "Different events came with the same delivery id."))
        or Verdict("pass", f"{len(firsts)} events had {len(firsts)} ids.", firsts[:2])
    )


def _shared(attempts: list[Attempt], locations: tuple[Location, ...], text: str) -> Iterator[Finding]:
    for at in locations:
        owners: dict[str, Attempt] = {}
        for attempt in attempts:
            value = at.read(attempt.headers, attempt.payload)
            if value and owners.setdefault(value, attempt) is not attempt:
                yield text, [attempt, owners[value]]


@check(
    "body.unchanged",
    "must",
    "A retry carries the same event",
    why="Receivers keep whichever copy comes first, and those without an id compare the bytes.",
    fix="Freeze the body's bytes when the event is stored, and send those on every attempt.",
)
def body_unchanged(case: Case) -> Verdict:
    name = case.profile.event.read_name
    faults: list[Finding] = []
    for first, second in case.pairs:
        if _content(case, first) != _content(case, second):
            how = "the same JSON, written differently" if first.payload == second.payload else "another body"
            faults.append((f"A retry came with {how}.", [second, first]))
        elif name(first.headers, first.payload) != name(second.headers, second.payload):
            faults.append(("A retry came with another type.", [second, first]))
    return found("fail", faults) or _kept(case, [second for _, second in case.pairs], "the body")


def _content(case: Case, attempt: Attempt, *ignored: Location) -> Any:
    """The body's bytes or, where the profile keeps an attempt's own values in it, the rest of its JSON."""
    event, window = case.profile.event, case.profile.timestamp
    places = [at.body for at in (*ignored, *event.delivery, *event.retry_count, window and window.at) if at and at.body]
    if not places or attempt.payload is None:
        return attempt.body
    content = parse_body(attempt.body)
    for place in places:
        pointer.put(content, place, None)
    return content


def _kept(case: Case, retries: list[Attempt], what: str) -> Verdict:
    if not retries:
        return no_retry_seen(case)
    return Verdict("pass", f"{counted(len(retries), 'retry', 'retries')} kept {what}.", retries[:1])
