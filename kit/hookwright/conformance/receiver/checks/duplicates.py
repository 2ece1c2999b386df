"""What a receiver takes for the same event, what it remembers, and when."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from hookwright.conformance.receiver.checks.variety import UNKNOWN_TYPE, require_real_samples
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
from hookwright.conformance.receiver.session import Session
from hookwright.samples import Message

OTHER_TYPES = 3
LEAST_MEMORY_SECONDS = 1.5
TWICE = "Senders deliver at least once, so the action would be repeated: two charges, two emails."
CLAIM = "Claim the event id in one atomic step, such as an insert into a unique column, before acting."


def require_ids(session: Session) -> None:
    if not session.events.has_id:
        raise NotApplicable("The profile names no event id.")


def require_counts(session: Session) -> None:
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


def unless_retries_repeat(session: Session, found: Verdict) -> Steps:
    """A repeat after some disturbance is that disturbance's fault only if a plain retry is suppressed."""
    if found.status != "fail":
        return found
    first = session.deliver_first(session.events.new())
    yield Wait.EFFECTS
    again = session.deliver(first.request.message, "a plain retry")
    yield Wait.END
    if session.effects.count(first.request.event_id) > 1:
        raise NotSeen("A plain retry takes effect again too; see duplicate.retry.", again, first)
    return found


def each_acts(session: Session, sents: list[Sent]) -> Verdict:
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


@scenario("duplicate.replay", "Acts once on a request that comes three times", "must", why=TWICE, fix=CLAIM)
def replay(session: Session) -> Steps:
    require_counts(session)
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
    require_counts(session)
    message = session.events.new()
    first = session.deliver_first(message)
    yield Wait.EFFECTS
    again = [session.deliver(message, "the retry, newly signed", attempt=attempt) for attempt in (2, 1)]
    yield Wait.END
    return once(session, "An event and its two retries", first, *again)


@scenario(
    "duplicate.types",
    "Suppresses duplicates of other event types too",
    "must",
    why=TWICE,
    fix="Claim the event id before branching on the type.",
)
def types(session: Session) -> Steps:
    require_counts(session)
    require_real_samples(session.forge)
    if not (names := session.events.other_names(OTHER_TYPES)):
        raise NotApplicable("The contract has no other event type.")
    firsts = [session.send(session.forge.request(session.events.sampled(name)), name) for name in names]
    yield Wait.EFFECTS
    retries = [session.send(session.forge.attempt(first.request.message), "the retry") for first in firsts]
    yield Wait.END
    counts = [session.effects.count(first.request.event_id) for first in firsts]
    for name, count, first, again in zip(names, counts, firsts, retries, strict=True):
        if count > 1:
            return verdict("fail", f"A {name} event and its retry took effect {count} times.", again, first)
    if not any(counts):
        raise NotApplicable(f"The receiver acts on none of {', '.join(names)}.")
    return verdict("pass", f"No effect was repeated for {', '.join(names)}.", *retries)


@scenario(
    "duplicate.answer",
    "Acknowledges a duplicate of a finished event",
    "must",
    why="The sender takes an error for a failed delivery: it keeps retrying, and may disable the endpoint.",
    fix="Answer a finished duplicate with 200, as you did the first time.",
)
def answer(session: Session) -> Steps:
    message = session.events.new()
    first = session.deliver_first(message)
    yield Wait.EFFECTS
    again = session.deliver(message, "a retry of a finished event", attempt=2)
    if session.outcome(again) == "success" or again.exchange.status == first.exchange.status:
        return verdict("pass", f"{told(again)}.", again, first)
    if again.exchange.status == 503 and first.exchange.status == 202 and session.effects.blind:
        raise NotSeen(f"{told(again)}, but the event may still be queued. An observer would tell.", again, first)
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
    require_counts(session)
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
    fix="Take the event's id and type from the signed body.",
)
def unsigned_id(session: Session) -> Steps:
    require_ids(session)
    fields, profile = session.events.fields, session.profile
    if not profile.signs_id:
        raise NotApplicable("The sender leaves the id unsigned, so a replay under a new id looks like a new event.")
    ids, types = ([at for at in places[1:] if at.header] for places in (fields.id, fields.type))
    if not ids and not types:
        raise NotApplicable("No header repeats the id or the type.")
    session.effects.require()
    first = session.deliver_first(session.events.new())
    other, headers = session.events.new_id(), dict[str, str]()
    for at in ids:
        at.write(headers, other)
    for at in types:
        at.write(headers, next(iter(session.events.other_names(1)), UNKNOWN_TYPE))
    request = replace(first.request.with_headers(headers), message=replace(first.request.message, id=other))
    again = session.send(request, "the same signed body with its unsigned headers changed")
    yield Wait.END
    return once(session, "One signed body under two sets of headers", first, again, twice="warn")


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
    return each_acts(session, sents)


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
    found = each_acts(session, [second, first])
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
    spoilers: dict[str, Callable[[Message], Request]] = {"a forgery": forge.forged}
    if window and window.max_age is not None:
        spoilers["a stale copy"] = partial(forge.request, age=window.max_age * 2 + 60)
    sents = []
    for what, spoil in spoilers.items():
        message = session.events.new()
        session.send(spoil(message), what)
        sents.append(session.deliver(message, f"a valid event after {what} with its id"))
    yield Wait.END
    return each_acts(session, sents)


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
    found = once(session, "An event, a forgery with its id and a retry", first, forgery, again)
    return (yield from unless_retries_repeat(session, found))


@scenario(
    "duplicate.remembered",
    "Remembers an event after many others",
    "must",
    why=TWICE,
    fix="Keep every id for at least the sender's retry span, not only the latest few.",
)
def remembered(session: Session) -> Steps:
    require_counts(session)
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


@scenario(
    "duplicate.restart",
    "Remembers events after a restart",
    "should",
    why=TWICE,
    fix="Keep ids in a database, for at least the sender's retry span.",
)
def restart(session: Session) -> Verdict:
    raise NotApplicable("It would take a restart of the receiver, or hours of waiting.")
