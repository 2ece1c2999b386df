"""Each way in which a verifier can be fooled: its key, its input, its header parser and its comparison."""

import hashlib
import hmac
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from hookwright.bodies import encode
from hookwright.conformance.receiver.checks.variety import UNKNOWN_TYPE
from hookwright.conformance.receiver.forge import Forge, Signatures
from hookwright.conformance.receiver.judging import judge_refusal
from hookwright.conformance.receiver.model import Case, NotApplicable, Request, Steps, Wait, cases, scenario
from hookwright.conformance.receiver.session import Session
from hookwright.conformance.receiver.signature_header import other_prefix, with_item, wrong_mac

VERIFY_FIRST = "Verify the signature over the raw body before anything else, and answer 401 unless it matches."
ANYONE = "Anyone who knows the URL can make the receiver act."


def _refuse(label: str, make: Callable[[], Request]) -> Case:
    return Case(label, "refuse", make)


def _offering(forge: Forge, label: str, signatures: Signatures) -> Case:
    return _refuse(label, partial(forge.request, signatures=signatures))


def _header(forge: Forge, label: str, value: str | None) -> Case:
    return _refuse(label, lambda: forge.request().with_headers({forge.header: value}))


@cases("signature.wrong_key", "Refuses a signature made with another key", "must", why=ANYONE, fix=VERIFY_FIRST)
def wrong_key(forge: Forge) -> Iterator[Case]:
    def unkeyed() -> Request:
        message, now = forge.events.new(), forge.time_text()
        signed = forge.scheme.signs.replace("{timestamp}", now).replace("{id}", message.id).encode()
        text = signed.replace(b"{body}", forge.request(message, time_text=now).body)
        return forge.request(
            message, time_text=now, signatures=lambda mac: [hashlib.new(forge.scheme.hash_name, text).digest()]
        )

    yield _refuse("a request signed with another key", forge.forged)
    yield _refuse("a plain hash in place of the signature", unkeyed)
    if forge.scheme.at.split:
        yield _offering(forge, "a list of wrong signatures", lambda mac: [wrong_mac(mac) for _ in range(3)])


@cases(
    "signature.empty_key",
    "Refuses a signature made with an unset secret",
    "must",
    why="A secret that is unset, such as the old one of a rotation, is a key that everyone knows.",
    fix="Refuse to start without a secret, and drop empty entries from a list of secrets.",
)
def empty_key(forge: Forge) -> Iterator[Case]:
    # What a missing setting turns into in Python, JavaScript and Java.
    for text in dict.fromkeys(("", "None", "undefined", "null", forge.scheme.key.prefix)):
        if text.encode() != forge.key:
            label = f"a request signed with the key {text!r}" if text else "a request signed with an empty key"
            yield _refuse(label, partial(forge.request, key=text.encode()))


@cases(
    "signature.missing",
    "Refuses a request with no signature",
    "must",
    why=f"{ANYONE} They need only leave the signature out.",
    fix="Start from 'refused', and accept only after a signature has matched. An empty list matches nothing.",
)
def missing(forge: Forge) -> Iterator[Case]:
    def bare() -> Request:
        request = forge.request()
        return request.with_headers(dict.fromkeys(forge.proof(request)))

    at = forge.scheme.at
    yield _header(forge, "a request with no signature header", None)
    yield _header(forge, "an empty signature header", "")
    if window := forge.profile.timestamp:
        if window.at.header == forge.header:
            yield _offering(forge, "a header with a time and no signature", lambda mac: [])
        elif window.at.header:
            yield _refuse("a request with neither signature nor time", bare)
    if at.prefix:
        yield _offering(forge, f"nothing after {at.prefix}", lambda mac: [""])
        yield _refuse("a wrong signature under an unknown prefix", lambda: _relabelled(forge, forge.forged()))
    if at.split:
        yield _offering(forge, "a wrong signature and an empty one", lambda mac: [wrong_mac(mac), ""])


def _relabelled(forge: Forge, request: Request) -> Request:
    prefix = forge.scheme.at.prefix
    before, _, after = request.headers[forge.header].rpartition(prefix)
    return request.with_headers({forge.header: before + (other_prefix(forge) or f"x{prefix[1:]}") + after})


@cases(
    "signature.tampered",
    "Refuses a body that was changed after signing",
    "must",
    why="Whoever has seen one real request can send any event under its signature.",
    fix="Sign the whole raw body, exactly as the profile's 'signs' says.",
)
def tampered(forge: Forge) -> Iterator[Case]:
    def other_event() -> Request:
        now = forge.time_text()
        request, donor = forge.request(time_text=now), forge.request(time_text=now)
        if request.body == donor.body:
            raise NotApplicable("The events are all alike.")
        return request.with_headers(forge.proof(donor))

    def other_text(padding: int) -> Request:
        request = forge.request(forge.events.carrying("lorem " * padding + "amount 100"))
        return request.with_body(request.body.replace(b"amount 100", b"amount 900"))

    def other_id() -> Request:
        message = forge.events.new()
        donor = forge.request(forge.events.with_id(message, forge.events.new_id()))
        return forge.request(message).with_headers(forge.proof(donor))

    yield _refuse("an event under another's signature", other_event)
    yield _refuse("a body with one digit changed", partial(other_text, 0))
    yield _refuse("a 12 KB body with one digit changed near its end", partial(other_text, 2000))
    if forge.profile.signs_id:
        yield _refuse("a request whose signed id was changed", other_id)


@cases(
    "signature.exact_bytes",
    "Refuses a body whose bytes differ, though its JSON looks the same",
    "must",
    why="What is verified is then not what was received, and two parsers can read different events in it.",
    fix="Verify the bytes as they came. Do not trim them, or fall back to parsed and rewritten JSON.",
)
def exact_bytes(forge: Forge) -> Iterator[Case]:
    if forge.profile.compact_json:
        raise NotApplicable("The profile says that the sender signs compact JSON only.")

    def make(change: Callable[[bytes], bytes]) -> Request:
        request = forge.request()
        return request.with_body(change(request.body))

    yield _refuse("a body with a newline added after signing", partial(make, lambda body: body + b"\n"))
    indent = partial(make, lambda body: json.dumps(json.loads(body), indent=1).encode())
    yield _refuse("a body that was indented after signing", indent)


def _flip(mac: bytes, place: int, bit: int) -> bytes:
    changed = bytearray(mac)
    changed[place] ^= bit
    return bytes(changed)


@cases(
    "signature.near_miss",
    "Refuses a signature that is nearly right",
    "must",
    why="If only a part is compared, a signature can be guessed, in the worst case in a few dozen tries.",
    fix="Compare the whole of both values with hmac.compare_digest, crypto.timingSafeEqual or the like.",
)
def near_miss(forge: Forge) -> Iterator[Case]:
    text = forge.encode_mac
    misses: dict[str, Callable[[bytes], str | bytes]] = {
        "the signature's first character alone": lambda mac: text(mac)[0],
        "the signature's first half": lambda mac: mac[: len(mac) // 2 // 3 * 3],
        "the signature's second half": lambda mac: mac[len(mac) // 2 // 3 * 3 :],
        "the signature without its last byte": lambda mac: mac[:-1],
        "the signature with bytes after it": lambda mac: mac + b"\0\0\0",
        "the signature with bytes before it": lambda mac: b"\xaa\xaa\xaa" + mac,
        "a signature that is wrong in its first character": lambda mac: _flip(mac, 0, 0x80),
        "a signature that is wrong in the middle": lambda mac: _flip(mac, len(mac) // 2 + 1, 0x10),
        "a signature that is wrong in its last character": lambda mac: _flip(mac, -1, 0x01),
        # These two pass a comparison that adds or XORs the differences, where it should OR them.
        "the signature's bytes in reverse": lambda mac: mac[::-1],
        "the signature with its first characters moved": lambda mac: text(mac)[4:8] + text(mac)[:4] + text(mac)[8:],
        "a signature of zeros": lambda mac: bytes(len(mac)),
    }
    if forge.scheme.encoding != "hex":
        misses["the signature in the other letter case"] = lambda mac: text(mac)[:-4].swapcase() + text(mac)[-4:]
    for label, miss in misses.items():
        yield _offering(forge, label, lambda mac, miss=miss: [miss(mac)])  # type: ignore[misc]


@cases(
    "signature.malformed",
    "Refuses a malformed signature, without an error",
    "must",
    why="An error that is caught and ignored lets the request in. One that is not fills logs and alerts with 500s.",
    fix="Treat every failure to parse or decode as a wrong signature. Compare bytes, after checking their length.",
)
def malformed(forge: Forge) -> Iterator[Case]:
    text, at = forge.encode_mac, forge.scheme.at
    yield _header(forge, "a signature header of one word", "garbage")
    yield _header(forge, "a signature header of separators", f"={at.split or ','}={at.split or ','}=")
    yield _offering(
        forge, "a signature with a character that is not ASCII", lambda mac: ["é" + text(wrong_mac(mac))[1:]]
    )
    yield _offering(forge, "a signature outside its alphabet", lambda mac: ["!" * len(text(mac))])
    yield _offering(forge, "a signature of odd length", lambda mac: [text(wrong_mac(mac))[:5]])
    yield _offering(forge, "a wildcard as the signature", lambda mac: [".*"])
    yield _offering(forge, "a signature of 2,000 characters", lambda mac: [text(os.urandom(1500))[:2000]])
    if at.split:
        yield _refuse("a wrong signature beside an item with no name", lambda: with_item(forge, forge.forged(), "x"))


@cases(
    "signature.recipe",
    "Refuses a signature over less than the profile signs",
    "must",
    why="A fallback that leaves the time or the id out of the signature leaves them open to change.",
    fix="Accept one recipe only: the profile's.",
)
def recipe(forge: Forge) -> Iterator[Case]:
    if forge.scheme.signs == "{body}":
        raise NotApplicable("The sender signs the body alone.")

    def make() -> Request:
        message, now = forge.events.new(), forge.time_text()
        weak = hmac.digest(forge.key, forge.request(message, time_text=now).body, forge.scheme.hash_name)
        return forge.request(message, time_text=now, signatures=lambda mac: [weak])

    yield _refuse("a signature over the body alone", make)


@cases(
    "signature.downgrade",
    "Does not let the request choose the scheme",
    "should",
    why="Whoever can break or obtain a signature of the weakest scheme that you accept gets in.",
    fix="Take only signatures with the profile's prefix, and fix the algorithm in your code.",
)
def downgrade(forge: Forge) -> Iterator[Case]:
    def sha1() -> Request:
        request = forge.request()
        return request.with_headers(
            {forge.header: "sha1=" + forge.encode_mac(hmac.digest(forge.key, request.body, "sha1"))}
        )

    if forge.scheme.at.prefix == f"{forge.scheme.hash_name}=" != "sha1=":
        yield _refuse("a signature made with SHA-1", sha1)
    elif other_prefix(forge) and forge.scheme.multiple:
        yield _refuse("the right signature under another version", lambda: _relabelled(forge, forge.request()))
    else:
        raise NotApplicable("The sender's header offers no choice of scheme.")


@cases(
    "signature.bypass",
    "Verifies every kind of request",
    "must",
    why=f"{ANYONE} The forger picks the headers and the event type.",
    fix="Verify before any branch on the content type, the event type or a header.",
)
def bypass(forge: Forge) -> Iterator[Case]:
    events = forge.events
    disguises: dict[str, dict[str, str | None]] = {
        "sent as text/plain": {"Content-Type": "text/plain"},
        "sent with no content type": {"Content-Type": None},
        "that claims to come from localhost": {"X-Forwarded-For": "127.0.0.1", "X-Real-IP": "127.0.0.1"},
    }
    for how, headers in disguises.items():
        yield _refuse(f"a forged event {how}", lambda headers=headers: forge.forged().with_headers(headers))  # type: ignore[misc]
    if forge.profile.event.retry_count:
        yield _refuse("a forged event marked as a retry", partial(forge.forged, attempt=2))
    names = [events.test_name] if events.test_name and events.test_name != events.name else []
    if events.is_sample and events.name != events.test_name:
        names += events.other_names(4)
    for name in names:
        yield _refuse(f"a forged {name} event", lambda name=name: forge.forged(events.sampled(name)))  # type: ignore[misc]
    if events.fields.type:
        yield _refuse("a forged event of a new type", lambda: forge.forged(events.renamed(UNKNOWN_TYPE)))
    if unsigned := [at.header for at in (*events.fields.type, *events.fields.id, *events.fields.delivery) if at.header]:
        yield _refuse(
            "a forged event without its other headers", lambda: forge.forged().with_headers(dict.fromkeys(unsigned))
        )


@cases(
    "signature.before_parsing",
    "Refuses a forged body that is no event, without an error",
    "should",
    why="A receiver that parses before it verifies runs its parser and its error handling for anyone.",
    fix=VERIFY_FIRST,
)
def before_parsing(forge: Forge) -> Iterator[Case]:
    bodies: dict[str, Callable[[object], bytes]] = {
        "an empty body": lambda payload: b"",
        "broken JSON": lambda payload: encode(payload)[:-1],
        "bytes that are not UTF-8": lambda payload: b"\xff\xfe\x80" + encode(payload),
        "an empty JSON array": lambda payload: b"[]",
    }
    for what, serialise in bodies.items():
        yield _refuse(f"a forged request with {what}", partial(forge.forged, serialise=serialise))


@scenario(
    "signature.reused",
    "Refuses another event under a signature that it has just accepted",
    "must",
    why="Whoever has seen one real request can send any event under its signature.",
    fix="Verify each request on its own. Do not remember signatures, or a 'verified' flag, between requests.",
)
def reused(session: Session) -> Steps:
    forge = session.forge
    genuine = session.deliver_first(session.events.new(), "a valid event")
    request = forge.request().with_headers(forge.proof(genuine.request))
    if request.body == genuine.request.body:
        request = replace(request, body=request.body + b" ")
    sent = session.insist(lambda: request, "another event under the signature just accepted", busy=[429])
    yield Wait.END
    return judge_refusal(session, sent, "fail")
