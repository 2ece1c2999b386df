"""Sign and verify requests as a profile describes. No I/O; the clock can be passed in."""

import base64
import hashlib
import time
from collections.abc import Callable, Sequence
from hmac import compare_digest

from hookwright.contract.location import Headers, header_value
from hookwright.contract.profile import Key, Profile
from hookwright.errors import HookwrightError, SecretError
from hookwright.files import parse_body

# Fifteen digits hold any time in milliseconds, and stay exact in JavaScript.
MAX_TIME_DIGITS = 15

ENCODINGS: dict[str, Callable[[bytes], str]] = {
    "hex": bytes.hex,
    "base64": lambda mac: base64.b64encode(mac).decode(),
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
    if not text.strip():
        raise SecretError("the secret is empty.")
    try:
        if key.decode == "base64":
            return base64.b64decode(text.rstrip("=") + "=" * (-len(text.rstrip("=")) % 4), validate=True)
        return bytes.fromhex(text) if key.decode == "hex" else text.encode()
    except ValueError:
        after = f" after {key.prefix!r}" if key.prefix else ""
        raise SecretError(f"the secret must be {key.decode}{after}. Copy it again from the sender.") from None


class Mac:
    """HMAC (RFC 2104) with the key's two blocks hashed once, which halves the cost on small bodies."""

    __slots__ = ("_inner", "_outer")

    def __init__(self, hash_name: str, key: bytes) -> None:
        size = hashlib.new(hash_name).block_size
        key = (hashlib.new(hash_name, key).digest() if len(key) > size else key).ljust(size, b"\0")
        self._inner = hashlib.new(hash_name, bytes(byte ^ 0x36 for byte in key))
        self._outer = hashlib.new(hash_name, bytes(byte ^ 0x5C for byte in key))

    def digest(self, before: bytes, body: bytes, after: bytes) -> bytes:
        inner, outer = self._inner.copy(), self._outer.copy()
        inner.update(before)
        inner.update(body)
        if after:
            inner.update(after)
        outer.update(inner.digest())
        return outer.digest()


def signature(profile: Profile, key: bytes, body: bytes, timestamp: str = "", event_id: str = "") -> str:
    """One encoded signature from any key and any time text, for probes and diagnosis."""
    scheme = profile.signature
    before, after = _frame(scheme.signs, timestamp, event_id)
    return ENCODINGS[scheme.encoding](Mac(scheme.hash_name, key).digest(before, body, after))


def _frame(signs: str, timestamp: str, event_id: str) -> tuple[bytes, bytes]:
    """The signed bytes that stand before and after the body."""
    before, _, after = signs.partition("{body}")
    return (
        before.format(timestamp=timestamp, id=event_id).encode(errors="surrogatepass"),
        after.format(timestamp=timestamp, id=event_id).encode(errors="surrogatepass"),
    )


class Signer:
    """Signs and verifies for one profile. During a rotation, give several secrets, newest first."""

    def __init__(self, profile: Profile, secrets: str | Sequence[str], clock: Callable[[], float] = time.time) -> None:
        scheme = profile.signature
        secrets = [secrets] if isinstance(secrets, str) else secrets
        if not secrets:
            raise SecretError("the secret is empty.")
        self.profile = profile
        self._clock = clock
        self._macs = [Mac(scheme.hash_name, derive_key(scheme.key, secret)) for secret in secrets]
        self._encode = ENCODINGS[scheme.encoding]
        self._id_at = profile.event.id[0] if "{id}" in scheme.signs else None
        places = (self._id_at, profile.timestamp and profile.timestamp.at)
        self._reads_body = any(place and place.body is not None for place in places)

    def sign(self, body: bytes, *, event_id: str | None = None, now: float | None = None) -> dict[str, str]:
        """The headers that prove a body: its time, its signatures, and its id where that is signed."""
        scheme, window, headers = self.profile.signature, self.profile.timestamp, dict[str, str]()
        if window:
            window.at.write(headers, str(int((self._clock() if now is None else now) * window.per_second)))
        if self._id_at and event_id:
            self._id_at.write(headers, event_id)
        before, after = _frame(scheme.signs, *self._signed_values(body, headers))
        for mac in self._macs if scheme.multiple else self._macs[:1]:
            scheme.at.write(headers, self._encode(mac.digest(before, body, after)))
        return headers

    def verify(self, body: bytes, headers: Headers, *, now: float | None = None) -> None:
        """Return if the raw body is authentic and fresh; otherwise raise a VerificationError."""
        scheme, window = self.profile.signature, self.profile.timestamp
        value = header_value(headers, scheme.at.header or "")
        if not value:
            raise MissingSignature(f"the header {scheme.at.header} is missing or empty.")
        offered = scheme.at.items(value)
        if not offered:
            raise MalformedSignature(f"the header {scheme.at.header} has no item that starts with {scheme.at.prefix}")
        timestamp, event_id = self._signed_values(body, headers)
        before, after = _frame(scheme.signs, timestamp, event_id)
        expected = [self._encode(mac.digest(before, body, after)) for mac in self._macs]
        if not any(item.isascii() and compare_digest(item, ours) for ours in expected for item in offered):
            raise WrongSignature("the signature does not match the body and the secret.")
        if window:
            age = (self._clock() if now is None else now) - int(timestamp) / window.per_second
            if window.max_age is not None and age > window.max_age:
                raise StaleTimestamp(f"signed {age:.0f} s ago; the limit is {window.max_age:g} s.")
            if window.max_ahead is not None and -age > window.max_ahead:
                raise StaleTimestamp(f"signed {-age:.0f} s in the future; the limit is {window.max_ahead:g} s.")

    def _signed_values(self, body: bytes, headers: Headers) -> tuple[str, str]:
        """The request's time and id, as the text that was signed."""
        payload = parse_body(body) if self._reads_body else None
        timestamp = event_id = None
        if window := self.profile.timestamp:
            if (timestamp := window.at.read(headers, payload)) is None:
                raise MissingSignature(f"the time is missing from {window.at}.")
            if not (timestamp.isascii() and timestamp.isdigit() and len(timestamp) <= MAX_TIME_DIGITS):
                raise MalformedSignature(f"the time in {window.at} is not a whole number.")
        if self._id_at and (event_id := self._id_at.read(headers, payload)) is None:
            raise MissingSignature(f"the event id is missing from {self._id_at}.")
        return timestamp or "", event_id or ""
