"""The control event, and the form of the receiver's answers."""

import secrets
from statistics import median
from typing import Any

from hookwright.conformance.receiver.judging import told
from hookwright.conformance.receiver.model import (
    Check,
    NotApplicable,
    NotSeen,
    Sent,
    Steps,
    Verdict,
    Wait,
    scenario,
    verdict,
)
from hookwright.conformance.receiver.session import Session
from hookwright.conformance.results import Status
from hookwright.contract import pointer
from hookwright.files import parse_body
from hookwright.samples import Message

# The run itself sends this one, before any other.
accepted = Check(
    "control.accepted",
    "Accepts a valid event",
    "must",
    why="No real event would get through, and refusals of forged ones would prove nothing.",
    fix="Mend the cause above, then run the check again.",
)


def _control(session: Session) -> Sent:
    assert session.control is not None
    return session.control


@scenario(
    "control.effect",
    "Acts once on a valid event",
    "must",
    why="One delivery must cause one action.",
    fix="Look for a handler that is registered twice, or a worker that runs a job again after it succeeded.",
)
def effect(session: Session) -> Steps:
    session.effects.require()
    sent = session.deliver_first(session.events.new(), "a valid event, sent once")
    yield Wait.END
    if not session.effects.happened(sent.request.event_id):
        return session.lost(f"{told(sent)}, but had no effect", sent)
    if (count := session.effects.count(sent.request.event_id)) > 1:
        return verdict("fail", f"One delivery took effect {count} times.", sent)
    return verdict("pass", "One delivery took effect once.", sent)


@scenario(
    "control.steady",
    "Still takes valid events after the probes",
    "must",
    why="If bad requests can crash the receiver or lock the sender out, anyone can stop your events.",
    fix="See the receiver's log for a crash, a ban, or a 'latest time seen'. If events are acknowledged and dropped, "
    "de-duplicate on the event id alone, not on its type, time or object.",
)
def steady(session: Session) -> Steps:
    yield Wait.END
    if (sent := session.closing) is None:
        return Verdict(
            "unobserved",
            session.halted or "A limit of rate or time kept the closing event from coming.",
        )
    if sent.exchange.status is None and (suspect := session.dropped) and suspect is not sent:
        return verdict("fail", f"{told(sent)}. The first to go unanswered was {suspect.exchange.label}.", suspect, sent)
    if not session.accepted(sent):
        return verdict("fail", f"{told(sent)}.", sent)
    if not session.effects.blind and not session.effects.happened(sent.request.event_id):
        status: Status = "warn" if session.effects.queued else "fail"
        return verdict(status, f"{told(sent)}, but had no effect after {session.effects.patience:g} s.", sent)
    return verdict("pass", f"{told(sent)}.", sent)


@scenario(
    "answer.status",
    "Acknowledges with a status that the sender counts as success",
    "must",
    why="The sender takes any other answer for a failure: it sends the event again, and may disable the endpoint.",
    fix="Answer 200.",
)
def status(session: Session) -> Verdict:
    sent = _control(session)
    if session.outcome(sent) == "success":
        return verdict("pass", f"{told(sent)}.", sent)
    wanted = " or ".join(map(str, session.profile.success))
    return verdict("fail", f"{told(sent)}; {session.profile.title} counts only {wanted} as success.", sent)


@scenario(
    "answer.time",
    "Answers before the sender gives up",
    "must",
    why="The sender counts a late answer as a failure, though the work was done.",
    fix="Store the event, answer, and do the slow work afterwards.",
)
def in_time(session: Session) -> Verdict:
    if (limit := session.profile.timeout) is None:
        raise NotApplicable("The profile declares no timeout.")
    sents = [_control(session)]
    # A cold start is not the receiver's usual pace: two of three decide.
    while len(sents) < 3 and sum(sent.exchange.seconds > limit for sent in sents) == 1:
        sents.append(session.deliver(session.events.new(), "a valid event"))
    times = [sent.exchange.seconds for sent in sents]
    if median(times) > limit:
        session.halted = "Every answer comes too late, so the run stopped. --skip answer.time runs the rest."
        return verdict("fail", f"Valid events took {median(times):.1f} s; the sender waits {limit:g} s.", *sents)
    if max(times) > limit:
        return verdict("warn", f"One event of three took {max(times):.1f} s; the sender waits {limit:g} s.", *sents)
    return verdict("pass", f"A valid event took {median(times):.2f} s; the sender waits {limit:g} s.", *sents)


@scenario(
    "answer.leak",
    "Gives away neither the secret nor the right signature",
    "must",
    why="Whoever reads the expected signature in a refusal can send the same request again with it.",
    fix="Answer a bad signature with a fixed text, turn debug pages off, and change the secret.",
)
def leak(session: Session) -> Steps:
    yield Wait.EFFECTS  # let the valid events go before any forgery
    forge = session.forge
    sents = [
        session.insist(forge.forged, "a request signed with another key", busy=[429]),
        session.insist(lambda: forge.request(signatures=lambda mac: ["é"]), "a malformed signature", busy=[429]),
    ]
    for sent in (*sents, _control(session)):
        answer = (
            f"{sent.exchange.response_body.decode(errors='replace')} {list(sent.exchange.response_headers.values())}"
        )
        # A short secret such as "secret" is also a word that an innocent answer may use.
        if len(forge.secret) >= 12 and forge.secret in answer:
            return verdict("fail", f"The answer to {sent.exchange.label} holds the secret.", sent)
        if sent in sents and forge.right_signature(sent.request).rstrip("=") in answer.replace("\\/", "/"):
            return verdict("fail", f"The answer to {sent.exchange.label} holds the right signature.", sent)
    if not sents[0].exchange.status:
        raise NotSeen(f"{told(sents[0])}.", *sents)
    return verdict("pass", "Neither is in the answers to a valid, a forged and a malformed request.", *sents)


def _challenge(session: Session, *, forged: bool) -> tuple[Sent, str]:
    if (shake := session.profile.handshake) is None:
        raise NotApplicable("The profile has no handshake.")
    token, payload, headers = secrets.token_hex(12), dict[str, Any](), dict[str, str]()
    for at, text in ((shake.at, shake.equals), (shake.echo, token)):
        at.write(headers, text)
        if at.body:
            pointer.put(payload, at.body, text)
    build = session.forge.forged if forged else session.forge.request
    message = Message(session.events.new_id(), "", payload)
    label = "a forged challenge" if forged else "the challenge"
    return session.insist(lambda: build(message).with_headers(headers), label), token


@scenario(
    "handshake.answer",
    "Answers the sender's challenge",
    "must",
    why="The sender will not send events to a URL that does not return its challenge.",
    fix="After verifying the signature, answer 200 with the challenge's text as the whole body.",
)
def handshake(session: Session) -> Verdict:
    sent, token = _challenge(session, forged=False)
    assert session.profile.handshake is not None
    body, echo = sent.exchange.response_body, session.profile.handshake.echo
    field = pointer.split(echo.body)[-1] if echo.body else echo.header
    # As text, or under the same name in JSON or a form.
    returned = body.strip() in (token.encode(), f"{field}={token}".encode()) or token in (
        echo.read(sent.exchange.response_headers, parse_body(body)),
        pointer.get(parse_body(body), pointer.join([field or ""])),
    )
    if session.accepted(sent) and returned:
        return verdict("pass", "The challenge came back.", sent)
    return verdict("fail", f"{told(sent)}{'' if returned else ', and its text was not the answer'}.", sent)


@scenario(
    "handshake.forged",
    "Does not answer a forged challenge",
    "should",
    why="Anyone could register your URL with their own account, or make it return text of their choosing.",
    fix="Verify the signature before looking at what kind of request it is.",
)
def forged_handshake(session: Session) -> Verdict:
    sent, token = _challenge(session, forged=True)
    if session.accepted(sent) and token.encode() in sent.exchange.response_body:
        return verdict("warn", f"{told(sent)}, with the challenge.", sent)
    return verdict("pass", f"{told(sent)}.", sent)
