"""The valid event that goes first, and the likely cause when it is refused."""

import base64
import contextlib
import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from email.utils import parsedate_to_datetime
from functools import partial

from hookwright.conformance.client import CERTIFICATE_ADVICE
from hookwright.conformance.receiver.model import NotSeen, Request, Sent, Verdict, verdict
from hookwright.conformance.receiver.observers import Sink
from hookwright.conformance.receiver.session import Session
from hookwright.conformance.redaction import public_url
from hookwright.contract.location import header_value
from hookwright.errors import HookwrightError

LABEL = "the valid control event"
NOT_READY = (None, 404, 502, 503, 504)
MAX_READY_POLLS = 120
# The sink holds the control this long. An answer that comes meanwhile shows a queue, however quick.
HOLD_SECONDS = 0.15
MAX_IGNORED_SKEW = 2.5


def send_control(session: Session, wait_ready: float) -> Verdict:
    """Sets `session.control` if the receiver accepts a valid event. Raises if there is no receiver to judge."""
    deadline = time.monotonic() + wait_ready
    while (sent := _attempt(session)).exchange.status in NOT_READY and time.monotonic() < deadline:
        time.sleep(max(0.25, wait_ready / MAX_READY_POLLS))
        session.restart_limits()
    _require_receiver(session, sent, wait_ready)
    if sent.exchange.status in (429, 503):
        with contextlib.suppress(NotSeen):
            sent = session.insist(partial(session.forge.attempt, sent.request.message), LABEL)
    events = session.events
    if sent.exchange.status in (400, 422, 500) and events.marks_bodies and not events.maker:
        events.marks_bodies = False  # perhaps it refuses the field that we add to make bodies differ
        if session.accepted(unmarked := _attempt(session)):
            sent = unmarked
    if not session.accepted(sent):
        return verdict("fail", f"A valid event got {sent.exchange.answer}. {_likely_cause(session, sent)}", sent)
    session.control = sent
    session.forge.latency = sent.exchange.seconds
    session.forge.skew = _skew(sent)
    session.effects.watch_control(sent.request.event_id, events.new_id())
    return verdict("pass", f"A valid {sent.request.message.name} event got {sent.exchange.answer}.", sent)


def _attempt(session: Session) -> Sent:
    request, sink = session.forge.request(), session.effects.observer
    if not isinstance(sink, Sink):
        return session.send(request, LABEL)
    with sink.scripted(request.event_id, hold=True) as script:
        answer = session.send_later(request, LABEL)
        while not answer.done() and not script.arrived.wait(0.005):
            pass
        answered_first = bool(wait([answer], HOLD_SECONDS).done)
    session.effects.queued = answered_first and session.accepted(answer.result())
    return answer.result()


def _require_receiver(session: Session, sent: Sent, waited: float) -> None:
    exchange, url = sent.exchange, public_url(session.url)
    if not exchange.reached:
        if "certificate" in str(exchange.error):
            advice = CERTIFICATE_ADVICE
        elif waited:
            advice = f"It did not come up within {waited:g} s."
        else:
            advice = "Is the receiver running? --wait-ready waits for one that is starting."
        raise HookwrightError(f"cannot reach {url}: {str(exchange.error).rstrip('.')}. {advice}")
    if session.profile.redirects and exchange.status in (307, 308):
        raise HookwrightError(f"{url} redirects, which this sender allows. Check the address that it redirects to.")


def _skew(sent: Sent) -> float:
    """How far the receiver's Date header is from our clock, where that is more than rounding explains."""
    exchange = sent.exchange
    try:
        theirs = parsedate_to_datetime(header_value(exchange.response_headers, "Date") or "").timestamp() + 0.5
    except (ValueError, OverflowError):
        return 0.0
    skew = theirs - min(max(theirs, exchange.started), exchange.started + exchange.seconds)
    return skew if MAX_IGNORED_SKEW < abs(skew) < 3600 else 0.0


def _likely_cause(session: Session, sent: Sent) -> str:
    status, message = sent.exchange.status, sent.request.message
    if status is None:
        return "The receiver took the connection, then hung or closed it. See its log, and whether it speaks HTTPS."
    if status < 400:
        return "Senders do not follow redirects. Use the final URL: look for a missing or extra slash, or a login."
    if status in (404, 405):
        return "Nothing takes a POST at this path. Check the URL, and that the workflow is published."
    if status in (407, 429, 502, 503, 504):
        return "The receiver is busy or not up, or a proxy before it refuses. Try --wait-ready."
    with contextlib.suppress(NotSeen):
        for cause, make in _mistakes(session):
            if session.accepted(session.send(make(), "a search for the cause")):
                return cause
    window, skew = session.profile.timestamp, _skew(sent)
    if window and abs(skew) > (window.max_age or 0) > 0:
        return f"Its clock is {abs(skew):.0f} s {'ahead of' if skew > 0 else 'behind'} this machine's."
    own_payload = "give a real event with --payload or --payload-cmd"
    if session.events.faults(message):
        return "The payload breaks the schema: `hookwright validate` says where."
    if status >= 500:
        return f"Its handler or its downstream failed: see its log. If it looks objects up, {own_payload}."
    if status == 422:
        return f"It seems to object to the payload: {own_payload}."
    return (
        f"Most likely it has another secret, or does not speak {session.profile.title}'s protocol. "
        f"If a login guards it, add -H; if it objects to the payload, {own_payload}."
    )


def _mistakes(session: Session) -> Iterator[tuple[str, Callable[[], Request]]]:
    """Common mistakes in a receiver, each with a request that such a receiver would accept."""
    forge, secret, window = session.forge, session.forge.secret, session.profile.timestamp
    bare = secret.removeprefix(forge.scheme.key.prefix)
    keys = {
        secret.encode(): "It uses the whole secret as text, where the profile decodes it",
        bare.encode(): "It strips the secret's prefix and uses the rest as text",
        f"{secret}\n".encode(): "Its copy of the secret ends in a newline",
        b"": "Its secret is empty, so anyone can sign",
    }
    for name, decode in (("base64", base64.b64decode), ("hex", bytes.fromhex)):
        with contextlib.suppress(ValueError):
            keys.setdefault(decode(bare), f"It decodes the secret as {name}, and the profile does not")
    for key, cause in keys.items():
        if key != forge.key:
            yield f"{cause}: a request signed that way was accepted.", partial(forge.request, key=key)
    yield (
        "It verifies rewritten JSON, not the raw bytes: a body with spaces was accepted.",
        partial(forge.request, serialise=lambda payload: json.dumps(payload).encode()),
    )
    yield (
        "It verifies rewritten JSON, not the raw bytes: a body with sorted keys was accepted.",
        partial(
            forge.request, serialise=lambda payload: json.dumps(payload, sort_keys=True, separators=(",", ":")).encode()
        ),
    )
    if window:
        unit, scale = ("seconds", 1) if window.unit == "ms" else ("milliseconds", 1000)
        yield (
            f"It reads the time in {unit}: a request dated that way was accepted.",
            lambda: forge.request(time_text=str(int(time.time() * scale))),
        )
    other = "base64" if forge.scheme.encoding == "hex" else "hex"
    yield (
        f"It expects the signature in {other}: a request signed that way was accepted.",
        partial(
            forge.request, signatures=lambda mac: [mac.hex() if other == "hex" else base64.b64encode(mac).decode()]
        ),
    )
