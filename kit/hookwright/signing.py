"""Sign and verify requests as a profile describes. No I/O; the clock can be passed in."""

import base64
import hashlib
import time
from binascii import b2a_base64
from collections.abc import Callable, Sequence
from hmac import compare_digest

from hookwright.contract.location import Headers, header_value
from hookwright.contract.profile import Key, Profile, Signature
from hookwright.errors import HookwrightError, SecretError
from hookwright.files import parse_body

# Fifteen digits hold any time in milliseconds, and stay exact in JavaScript.
MAX_TIME_DIGITS = 15

ENCODINGS: dict[str, Callable[[bytes], str]] = {
    "hex": bytes.hex,
    "base64": lambda mac: b2a_base64(mac, newline=False).decode(),
    "base64url": lambda mac: base64.urlsafe_b64encode(mac).decode().rstrip("="),
}


class VerificationError(HookwrightError):
    """The request is not proved authentic and fresh. Answer it with 401."""


class MissingSignature(VerificationError):
    """The signature, or a value that it covers, is absent."""


class MalformedSignature(VerificationError):
    """The header holds no signature, or the time is not a number."""


class WrongSignature(VerificationError):
    """No signature matches any of the secrets."""


class StaleTimestamp(VerificationError):
    """The signature is right, and its time is outside the window."""


def derive_key(key: Key, secret: str) -> bytes:
    """The HMAC key that a secret stands for."""
    text = secret if key.decode == "text" else secret.strip().removeprefix(key.prefix)
    if not text.strip() or (key.decode == "base64" and not text.strip("=")):
        raise SecretError("the secret is empty.")
    try:
        if key.decode == "base64":
            return base64.b64decode(text.rstrip("=") + "=" * (-len(text.rstrip("=")) % 4), validate=True)
        return bytes.fromhex(text) if key.decode == "hex" else text.encode()
    except ValueError:
        after = f" after {key.prefix!r}" if key.prefix else ""
        raise SecretError(f"the secret must be {key.decode}{after}. Copy it again from the sender.") from None


Mac = Callable[[bytes, str, str], str]  # (body, timestamp, event id) → encoded signature


def _mac(scheme: Signature, key: bytes) -> Mac:
    """HMAC (RFC 2104) with the key's two blocks hashed once, which halves the cost on small bodies."""
    size = hashlib.new(scheme.hash_name).block_size
    key = (hashlib.new(scheme.hash_name, key).digest() if len(key) > size else key).ljust(size, b"\0")
    new_inner = hashlib.new(scheme.hash_name, bytes(byte ^ 0x36 for byte in key)).copy
    new_outer = hashlib.new(scheme.hash_name, bytes(byte ^ 0x5C for byte in key)).copy
    before, _, after = scheme.signs.replace("{timestamp}", "{0}").replace("{id}", "{1}").partition("{body}")
    encode = ENCODINGS[scheme.encoding]

    def mac(body: bytes, timestamp: str, event_id: str) -> str:
        inner, outer = new_inner(), new_outer()
        inner.update(before.format(timestamp, event_id).encode("utf-8", "surrogatepass"))
        inner.update(body)
        if after:
            inner.update(after.format(timestamp, event_id).encode("utf-8", "surrogatepass"))
        outer.update(inner.digest())
        return encode(outer.digest())

    return mac


def signature(profile: Profile, key: bytes, body: bytes, timestamp: str = "", event_id: str = "") -> str:
    """One encoded signature from any key and any time text, for probes and diagnosis."""
    return _mac(profile.signature, key)(body, timestamp, event_id)


class Signer:
    """Signs and verifies for one profile. During a rotation, give several secrets, newest first."""

    def __init__(self, profile: Profile, secrets: str | Sequence[str], clock: Callable[[], float] = time.time) -> None:
        scheme, window = profile.signature, profile.timestamp
        secrets = [secrets] if isinstance(secrets, str) else secrets
        if not secrets:
            raise SecretError("the secret is empty.")
        self.profile = profile
        self._clock = clock
        self._macs = [_mac(scheme, derive_key(scheme.key, secret)) for secret in secrets]
        self._at, self._header = scheme.at, scheme.at.header or ""
        self._window, self._per_second = window, window.per_second if window else 1
        self._id_at = profile.event.id[0] if "{id}" in scheme.signs else None
        self._reads_body = any(place and place.body for place in (self._id_at, window and window.at))

    def sign(self, body: bytes, *, event_id: str | None = None, now: float | None = None) -> dict[str, str]:
        """The headers that prove a body: its time, its signatures, and its id where that is signed."""
        headers: dict[str, str] = {}
        if self._window:
            self._window.at.write(headers, str(int((self._clock() if now is None else now) * self._per_second)))
        if self._id_at and event_id:
            self._id_at.write(headers, event_id)
        timestamp, event_id = self._signed_values(body, headers)
        for mac in self._macs if self.profile.signature.multiple else self._macs[:1]:
            self._at.write(headers, mac(body, timestamp, event_id))
        return headers

    def verify(self, body: bytes, headers: Headers, *, now: float | None = None) -> None:
        """Return if the raw body is authentic and fresh; otherwise raise a VerificationError."""
        at = self._at
        value = headers.get(self._header) or header_value(headers, self._header)
        if not value:
            raise MissingSignature(f"the header {at.header} is missing or empty.")
        timestamp, event_id = self._signed_values(body, headers)
        offered = value.split(at.split) if at.split else (value,)
        matched = False
        for mac in self._macs:
            expected = at.prefix + mac(body, timestamp, event_id)
            for item in offered:
                # compare_digest raises on text that is not ASCII. The prefix and the length are no secret.
                if len(item) >= len(expected) and item.isascii() and compare_digest(item.strip(" \t"), expected):
                    matched = True
        if not matched:
            if not at.items(value):
                raise MalformedSignature(f"the header {at.header} has no item that starts with {at.prefix!r}.")
            raise WrongSignature("the signature does not match the body and the secret.")
        if window := self._window:
            age = (self._clock() if now is None else now) - float(timestamp) / self._per_second
            if window.max_age is not None and age > window.max_age:
                raise StaleTimestamp(f"signed {age:.0f} s ago; the limit is {window.max_age:g} s.")
            if window.max_ahead is not None and -age > window.max_ahead:
                raise StaleTimestamp(f"signed {-age:.0f} s in the future; the limit is {window.max_ahead:g} s.")

    def _signed_values(self, body: bytes, headers: Headers) -> tuple[str, str]:
        """The request's time and id, as the text that was signed."""
        payload = parse_body(body) if self._reads_body else None
        timestamp = event_id = None
        if window := self._window:
            if (timestamp := window.at.read(headers, payload)) is None:
                raise MissingSignature(f"the time is missing from {window.at}.")
            if not (timestamp.isascii() and timestamp.isdigit() and len(timestamp) <= MAX_TIME_DIGITS):
                raise MalformedSignature(f"the time in {window.at} is not a whole number.")
        if self._id_at and (event_id := self._id_at.read(headers, payload)) is None:
            raise MissingSignature(f"the event id is missing from {self._id_at}.")
        return timestamp or "", event_id or ""
