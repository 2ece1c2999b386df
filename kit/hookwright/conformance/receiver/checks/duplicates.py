"""What a receiver takes for the same event, what it remembers, and when."""

import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from dataclasses import replace

from hookwright.conformance.receiver.judging import judge_refusal, told, worst
from hookwright.conformance.receiver.model import (
    NotApplicable,
    NotSeen,
    Request,
    Sent,
    Steps,
    Verdict,
    Wait,
    scenario,
    verdict,
)
from hookwright.conformance.receiver.observers import Script
from hookwright.conformance.receiver.session import Session
from hookwright.samples import Message

BURSTS = (20, 5, 5)
DISTINCT_AT_ONCE = 6
LEAST_MEMORY_SECONDS = 1.5
TWICE = "Senders deliver at least once, so the action would be repeated: two charges, two emails."
CLAIM = "Claim the event id in one atomic step, such as an insert into a unique column, before acting."


def require_ids(session: Session) -> None:
    if not session.events.has_id:
        raise NotApplicable("The profile names no event id.")


def _require_counts(session: Session) -> None:
    require_ids(session)
    session.effects.require()


def once(session: Session, what: str, *sents: Sent, twice: str = "fail") -> Verdict:
    """The verdict on requests that together must have exactly one effect."""
    count = session.effects.count(*(sent.request.event_id for sent in sents))
    evidence = sents[::-1]
    if count == 0:
        session.effects.confirm()
        return session.lost(f"{what} had no effect", *evidence)
    if count > 1:
        return verdict("fail" if twice == "fail" else "warn", f"{what} took effect {count} times.", *evidence)
    return verdict("pass", f"{what} took effect once.", *evidence)


def _each_acts(session: Session, sents: list[Sent]) -> Verdict:
    verdicts = []
    for sent in sents:
        if not session.accepted(sent):
            session.require_steady(sent)
            verdicts.append(verdict("fail", f"{told(sent)}.", sent))
        elif session.effects.blind:
            verdicts.append(verdict("unobserved", session.effects.blind, sent))
        elif session.effects.happened(sent.request.event_id):
            verdicts.append(verdict("pass", f"{told(sent)} and took effect.", sent))
        else:
            verdicts.append(session.lost(f"{told(sent)}, but had no effect", sent))
    return worst(verdicts)


def _earlier(session: Session) -> int:
    """An age for a first delivery, so that its retry has another time and signature without our waiting."""
    window = session.profile.timestamp
    return 1 if window and (window.max_age is None or window.max_age >= 4) else 0


@scenario("duplicate.replay", "Acts once on a request that comes three times", "must", why=TWICE, fix=CLAIM)
def replay(session: Session) -> Steps:
    _require_counts(session)
    first = session.deliver_first(session.events.new())
    copies = [session.send(first.request, "the same request again") for _ in range(2)]
    yield Wait.END
    return once(session, "A request sent three times", first, *copies)


@scenario(
    "duplicate.retry",
    "Acts once on an event that is retried with a new signature",
    "must",
    why=TWICE,
    fix="De-duplicate on the event id. The signature, the time and the delivery id change with each attempt.",
)
def retry(session: Session) -> Steps:
    _require_counts(session)
    message = session.events.new()
    first = session.deliver_first(message, age=_earlier(session))
    yield Wait.EFFECTS
    again = [session.deliver(message, "the retry, newly signed", attempt=attempt) for attempt in (2, 1)]
    yield Wait.END
    return once(session, "An event and its two retries", first, *again)


@scenario(
    "duplicate.answer",
    "Acknowledges a duplicate of a finished event",
    "must",
    why="The sender takes an error for a failed delivery: it keeps retrying, and may disable the endpoint.",
    fix="Answer a finished duplicate with 200, as you did the first time.",
)
def answer(session: Session) -> Steps:
    message = session.events.new()
    first = session.deliver_first(message, age=_earlier(session))
    yield Wait.EFFECTS
    again = session.deliver(message, "a retry of a finished event", attempt=2)
    if session.outcome(again) == "success" or again.exchange.status == first.exchange.status:
        return verdict("pass", f"{told(again)}.", again, first)
    session.require_steady(again)
    return verdict("fail", f"{told(again)}.", again, first)


@scenario(
    "duplicate.changed_body",
    "Acts once on an event that comes again in other bytes",
    "should",
    why="A sender that builds the body anew for a resend keeps the id, but not the bytes.",
    fix="De-duplicate on the event id, not on a hash of the body.",
)
def changed_body(session: Session) -> Steps:
    _require_counts(session)
    if not session.profile.signs_id:
        raise NotApplicable("The id is not signed, so a receiver may rightly go by the body.")
    message = session.events.new()
    changed = session.events.carrying("resent", message)
    first = session.deliver_first(message)
    yield Wait.EFFECTS
    again = session.deliver(changed, "the same id with another body")
    yield Wait.END
    return once(session, "One id in two bodies", first, again, twice="warn")


@scenario(
    "duplicate.unsigned_id",
    "Goes by the signed id, not by a header's copy",
    "should",
    why="Whoever has seen a request can replay it with other headers while it is fresh, and have it acted on again.",
    fix="Take the event id from the signed body.",
)
def unsigned_id(session: Session) -> Steps:
    require_ids(session)
    fields, profile = session.events.fields, session.profile
    if not profile.signs_id:
        raise NotApplicable("The sender leaves the id unsigned, so a replay under a new id looks like a new event.")
    if not (copies := [at for at in fields.id[1:] if at.header]):
        raise NotApplicable("No header repeats the id.")
    session.effects.require()
    first = session.deliver_first(session.events.new())
    other, headers = session.events.new_id(), dict[str, str]()
    for at in copies:
        at.write(headers, other)
    request = replace(first.request.with_headers(headers), message=replace(first.request.message, id=other))
    again = session.send(request, "the same signed body under another id header")
    yield Wait.END
    return once(session, "One signed body under two id headers", first, again, twice="warn")


def _near_ids(session: Session, event_id: str) -> Iterator[tuple[str, str]]:
    """Ids that the contract allows, and that a careless key would confuse with this one."""
    allowed, start = session.events.allows_id, event_id.find("_") + 1
    for how, places in (
        ("its last character", range(len(event_id) - 1, -1, -1)),
        ("its first character", range(start, len(event_id))),
        ("a middle character", range((start + len(event_id)) // 2, len(event_id))),
    ):
        changed = (event_id[:at] + new + event_id[at + 1 :] for at in places for new in "12ab" if new != event_id[at])
        if found := next(filter(allowed, changed), None):
            yield how, found
    if not session.events.fields.id_pattern and allowed(event_id[:-2]):
        yield "being shorter", event_id[:-2]


@scenario(
    "duplicate.distinct",
    "Acts on each of several events that are nearly alike",
    "must",
    why="Real events would be acknowledged and dropped, with no trace on either side.",
    fix="De-duplicate on the whole event id and nothing else: not on a part of it, or on the type, time or object.",
)
def distinct(session: Session) -> Steps:
    require_ids(session)
    events, now = session.events, session.forge.time_text()
    message = events.new()
    sents = [session.deliver_first(message, "the first of several similar events")]
    for how, event_id in _near_ids(session, message.id):
        # Where the id is not signed, an identical body may rightly be taken for a replay.
        twin = (
            events.with_id(message, event_id) if session.profile.signs_id and not events.maker else events.new(event_id)
        )
        same_time = (
            now if session.forge.latency < 0.2 and int(session.forge.time_text() or 0) - int(now or 0) < 2 else None
        )
        sents.append(session.deliver(twin, f"a new event whose id differs only in {how}", time_text=same_time))
    yield Wait.END
    return _each_acts(session, sents)


@scenario(
    "duplicate.id_case",
    "Tells apart ids that differ in letter case",
    "should",
    why="Ids with both cases are distinct events. A key that folds case drops one of them, though rarely.",
    fix="Store ids as they are, in a column with a binary collation.",
)
def id_case(session: Session) -> Steps:
    require_ids(session)
    events, event_id = session.events, session.events.new_id()
    start = event_id.find("_") + 1
    other = event_id[:start] + event_id[start:].swapcase()
    if other == event_id or not events.allows_id(other):
        raise NotApplicable("The sender's ids have one letter case.")
    first = session.deliver_first(events.new(event_id))
    second = session.deliver(events.new(other), "a new event whose id differs only in letter case")
    yield Wait.END
    found = _each_acts(session, [second, first])
    return replace(found, status="warn") if found.status == "fail" else found


@scenario(
    "duplicate.poisoned",
    "Acts on an event whose id came first in a refused request",
    "must",
    why="Whoever can guess an id can have the real event dropped. So can one attempt that arrived too late.",
    fix="Record the id only after the signature and the time have been verified.",
)
def poisoned(session: Session) -> Steps:
    require_ids(session)
    forge, window = session.forge, session.profile.timestamp
    spoilers = {"a forgery": forge.forged}
    if window and window.max_age is not None:
        age = window.max_age * 2 + 60
        spoilers["a stale copy"] = lambda message: forge.request(message, age=age)  # type: ignore[assignment]
    sents = []
    for what, spoil in spoilers.items():
        message = session.events.new()
        session.send(spoil(message), what)
        sents.append(session.deliver(message, f"a valid event after {what} with its id"))
    yield Wait.END
    return _each_acts(session, sents)


@scenario(
    "duplicate.forged",
    "Still remembers an event after a forgery with its id",
    "must",
    why="A forgery could make the receiver forget an event, or pass because its id is known.",
    fix="Verify first. Release only a claim that this very request made.",
)
def forged(session: Session) -> Steps:
    require_ids(session)
    message = session.events.new()
    first = session.deliver_first(message)
    yield Wait.EFFECTS
    forgery = session.insist(lambda: session.forge.forged(message), "a forgery with a finished event's id", busy=[429])
    if session.effects.blind and session.accepted(forgery):
        return judge_refusal(session, forgery, "fail")
    session.effects.require()
    again = session.deliver(message, "a retry after a forgery with its id")
    yield Wait.END
    return once(session, "An event, a forgery with its id and a retry", first, forgery, again)


def _copies(session: Session, message: Message, count: int) -> list[Request]:
    """Half of them share a signature, so neither a cache of signatures nor a key on them hides a race."""
    return [session.forge.request(message, age=number % 2 * _earlier(session)) for number in range(count)]


@scenario("duplicate.race", "Acts once on twenty copies that come together", "must", why=TWICE, fix=CLAIM)
def race(session: Session) -> Steps:
    _require_counts(session)
    rounds = []
    for size in BURSTS:
        message = session.events.new()
        sents = session.burst(_copies(session, message, size), f"one of {size} simultaneous copies")
        if not any(session.accepted(session.expecting(sent)) for sent in sents):
            sents.append(session.deliver_first(message, "the retry after a burst"))
        rounds.append((size, sents))
    yield Wait.END
    return worst([once(session, f"{size} simultaneous copies", *sents) for size, sents in rounds])


@scenario(
    "duplicate.neighbours",
    "Acts once on each of several events that come together",
    "must",
    why="Under load, events would be dropped or mixed up with each other.",
    fix="Keep each request's data in local variables, and lock by event id, not with one 'busy' flag.",
)
def neighbours(session: Session) -> Steps:
    session.effects.require()
    messages = [session.events.new() for _ in range(DISTINCT_AT_ONCE)]
    label = f"one of {DISTINCT_AT_ONCE} different events sent together"
    sents = []
    for sent in session.burst([session.forge.request(message) for message in messages], label):
        # A receiver may shed load, and the wait may outlast a short window.
        shed = not session.accepted(sent) and (session.outcome(sent) != "final" or sent.exchange.seconds > 3)
        sents.append(
            session.deliver(sent.request.message, f"the retry of {label}") if shed else session.expecting(sent)
        )
    yield Wait.END
    found = _each_acts(session, sents)
    return found if found.status != "pass" else worst([once(session, "Each event", sent) for sent in sents])


@scenario(
    "duplicate.remembered",
    "Remembers an event after many others",
    "must",
    why=TWICE,
    fix="Keep every id for at least the sender's retry span, not only the latest few.",
)
def remembered(session: Session) -> Steps:
    _require_counts(session)
    first = session.control
    assert first is not None
    yield Wait.EFFECTS  # which also sends another event, if no other check does
    if session.effects.count(first.request.event_id) > 1:
        raise NotSeen("The control took effect more than once by itself; see control.effect.")
    time.sleep(max(0.0, first.exchange.started + LEAST_MEMORY_SECONDS - time.time()))
    again = session.deliver(first.request.message, "the run's first event again")
    yield Wait.END
    seconds = again.exchange.started - first.exchange.started
    return once(session, f"The run's first event, sent again {seconds:.0f} s later,", first, again)


def while_held(session: Session, script: Script, request: Request, copies: int) -> list["Future[Sent]"]:
    """Send an event that the sink holds, then copies of it. A copy that waits for the first is left waiting."""
    first = session.send_later(request, "a delivery whose action is held")
    deadline = time.monotonic() + session.effects.patience + 3 * session.forge.latency
    while not script.arrived.wait(0.01):
        refused = first.done() and not session.accepted(first.result())
        if refused or (time.monotonic() > deadline and first.done()):
            raise NotSeen("The event did not reach the sink, so it could not be held.", first.result())
    futures = [first]
    hold = min(0.25 + 2 * session.forge.latency, (session.profile.timeout or 10) / 3)
    for _ in range(copies):
        futures.append(session.send_later(session.forge.request(request.message, attempt=2), "a copy sent meanwhile"))
        if not wait(futures[-1:], hold).done:
            break
    if first.done() and session.accepted(first.result()):
        session.effects.queued = True
    return futures


@scenario(
    "duplicate.in_flight",
    "Acts once on copies that come while the first is running",
    "must",
    why="A sender that times out sends the event again while the slow first attempt is still at work.",
    fix=f"{CLAIM} Let a copy wait, or answer it 503, and leave the first one's claim alone.",
)
def in_flight(session: Session) -> Steps:
    require_ids(session)
    sink = session.effects.sink()
    yield Wait.EFFECTS  # so that a queue is empty
    request = session.forge.request(age=_earlier(session))
    with sink.scripted(request.event_id, hold=True) as script:
        futures = while_held(session, script, request, copies=2)
    sents = [session.expecting(future.result()) for future in futures]
    yield Wait.END
    return once(session, "An event and the copies sent while it ran", *sents)


@scenario(
    "duplicate.restart",
    "Remembers events after a restart",
    "should",
    why=TWICE,
    fix="Keep ids in a database, for at least the sender's retry span.",
)
def restart(session: Session) -> Verdict:
    raise NotApplicable("It would take a restart of the receiver, or hours of waiting.")
