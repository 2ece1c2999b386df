"""Why a signature does not match. Slow, and revealing: never call it while answering a request."""

import base64
import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any

from hookwright.contract import Headers, Profile, load_profile, shipped
from hookwright.contract.location import header_value, read_first
from hookwright.errors import SecretError
from hookwright.files import parse_body
from hookwright.signing import (
    ENCODINGS,
    Signer,
    StaleTimestamp,
    VerificationError,
    WrongSignature,
    derive_key,
    signature,
)

# Past this size each try is costly, so two faults at once are not looked for.
MAX_BYTES_FOR_PAIRS = 256 * 1024
MAX_BYTES_FOR_LAYOUTS = 8 * 2**20  # past this, writing the JSON in every layout takes minutes
ALGORITHMS = ("hmac-sha256", "hmac-sha1", "hmac-sha512", "hmac-sha384")


@dataclass(frozen=True, slots=True)
class Cause:
    id: str
    message: str


# One part of a signature's making → the other values to try for it, each with the fault that it would reveal
Alternatives = dict[str, Iterable[tuple[Any, Cause]]]


def diagnose(
    profile: Profile, secrets: Sequence[str], body: bytes, headers: Headers, now: float | None = None
) -> list[Cause]:
    """The faults that explain a refusal: none if the request verifies or no usual cause fits."""
    now = time.time() if now is None else now
    try:
        Signer(profile, secrets).verify(body, headers, now=now)
        return []
    except StaleTimestamp:
        return [_clock_fault(profile, body, headers, now)]
    except (VerificationError, SecretError):
        pass
    for secret in secrets:
        if causes := _search(profile, secret, body, headers):
            return causes
    return _other_vendor(profile, secrets, body, headers)


def explain(
    profile: Profile, secrets: Sequence[str], body: bytes, headers: Headers, now: float | None = None
) -> list[str]:
    """The lines to print under a refusal."""
    if causes := diagnose(profile, secrets, body, headers, now):
        return [f"Cause: {cause.message}" for cause in causes]
    try:
        Signer(profile, secrets).verify(body, headers, now=now)
    except WrongSignature:
        return ["No usual cause fits. Most likely it is another secret, or the content was changed."]
    except VerificationError:
        pass  # its own text says what is missing
    return []


def is_authentic(profile: Profile, secrets: Sequence[str], body: bytes, headers: Headers) -> bool:
    """Whether the signature is right, however old it is."""
    try:
        with suppress(StaleTimestamp):
            Signer(profile, secrets).verify(body, headers)
    except (VerificationError, SecretError):
        return False
    return True


def _clock_fault(profile: Profile, body: bytes, headers: Headers, now: float) -> Cause:
    window = profile.timestamp
    assert window
    stamp = int(window.at.read(headers, parse_body(body)) or 0)
    seconds = stamp / window.per_second
    if not now / 30 < seconds < now * 30:
        sent, wanted = ("milliseconds", "seconds") if seconds > now else ("seconds", "milliseconds")
        return Cause("time-unit", f"The signature is right, but its time is in {sent}; {profile.title} uses {wanted}.")
    way = "behind" if seconds < now else "ahead of"
    replay = ", or this is a replay of an old request" if seconds < now else ""
    return Cause(
        "clock-skew",
        f"The signature is right, but its time is {abs(now - seconds):.0f} s {way} ours: clock skew{replay}.",
    )


def _search(profile: Profile, secret: str, body: bytes, headers: Headers) -> list[Cause]:
    """Change one part of the signature's making, then two, until it gives a signature that the request holds."""
    scheme = profile.signature
    value = header_value(headers, scheme.at.header or "")
    if not value:
        return []
    payload = parse_body(body)
    timestamp = (profile.timestamp and profile.timestamp.at.read(headers, payload)) or ""
    event_id = read_first(profile.event.id, headers, payload) or ""
    key = b""
    with suppress(SecretError):
        key = derive_key(scheme.key, secret)
    declared: dict[str, Any] = {
        "body": body,
        "key": key,
        "timestamp": timestamp,
        "encode": ENCODINGS[scheme.encoding],
        "signs": scheme.signs,
        "algorithm": scheme.algorithm,
        "offered": scheme.at.items(value),
    }
    alternatives = _alternatives(profile, secret, value, declared, payload)

    def fits(parts: dict[str, Any]) -> bool:
        tried = replace(scheme, encoding="hex", signs=parts["signs"], algorithm=parts["algorithm"])
        mac = signature(replace(profile, signature=tried), parts["key"], parts["body"], parts["timestamp"], event_id)
        return parts["encode"](bytes.fromhex(mac)) in parts["offered"]

    if fits(declared):  # the signature is right, so the refusal has another reason, which its error gives
        return []
    for changes in _changes(alternatives, pairs=len(body) <= MAX_BYTES_FOR_PAIRS):
        if fits(declared | {name: new for name, (new, _) in changes.items()}):
            return [cause for _, cause in changes.values()]
    return []


def _changes(alternatives: Alternatives, *, pairs: bool) -> Iterator[dict[str, tuple[Any, Cause]]]:
    """Each change alone, then each two. Without `pairs`, no version of the body is kept once it has been tried."""
    if pairs:
        alternatives = {name: list(tries) for name, tries in alternatives.items()}
    yield from ({name: change} for name, tries in alternatives.items() for change in tries)
    for first, second in combinations(alternatives, 2) if pairs else ():
        yield from ({first: one, second: other} for one, other in product(alternatives[first], alternatives[second]))


def _alternatives(profile: Profile, secret: str, header: str, declared: dict[str, Any], payload: Any) -> Alternatives:
    scheme, stamp = profile.signature, declared["timestamp"]
    unit = Cause("time-unit", "The signed time and the header's differ: one is in seconds, one in milliseconds.")
    label = Cause("label", f"The signature is right, but the header must give it after {scheme.at.prefix!r}.")
    bare = Cause("label", "The signature is right, but the header must give it alone, with no label.")
    return {
        "body": _distinct(declared["body"], _bodies(declared["body"], payload)),
        "key": _distinct(declared["key"], _keys(profile, secret)),
        "timestamp": [(stamp + "000", unit), (stamp[:-3], unit)] if stamp else [],
        "encode": [
            (encode, Cause("encoding", f"The signature is written in {name}; {profile.title} uses {scheme.encoding}."))
            for name, encode in _SPELLINGS.items()
            if name != scheme.encoding
        ],
        "signs": _distinct(scheme.signs, _signed_texts(profile)),
        "algorithm": [
            (name, Cause("algorithm", f"It is signed with {name}; {profile.title} uses {scheme.algorithm}."))
            for name in ALGORITHMS
            if name != scheme.algorithm
        ],
        "offered": [(re.findall(r"[\w+/-]{20,}={0,2}", header), label if scheme.at.prefix else bare)],
    }


def _distinct(declared: Any, tries: Iterator[tuple[Any, Cause]]) -> Iterator[tuple[Any, Cause]]:
    """Each new value once, with the first cause that gives it."""
    seen = {hash(declared)}
    for value, cause in tries:
        if hash(value) not in seen:
            seen.add(hash(value))
            yield value, cause


_SPELLINGS: dict[str, Callable[[bytes], str]] = ENCODINGS | {
    "upper-case hex": lambda mac: mac.hex().upper(),
    "base64 of the hex text": lambda mac: base64.b64encode(mac.hex().encode()).decode(),
}


def _bodies(body: bytes, payload: Any) -> Iterator[tuple[bytes, Cause]]:
    added = Cause("newline-added", "A newline was added to the end of the body after it was signed.")
    stripped = Cause("newline-stripped", "A newline was stripped from the end of the body after it was signed.")
    yield body.removesuffix(b"\n").removesuffix(b"\r"), added
    yield body.rstrip(b"\r\n"), added
    yield body + b"\n", stripped
    yield body + b"\r\n", stripped
    unix = body.replace(b"\r\n", b"\n")
    for lines in (unix, unix.rstrip(b"\n")):
        yield lines, Cause("crlf", "The body was signed with LF line ends, and now has CRLF.")
    yield unix.replace(b"\n", b"\r\n"), Cause("crlf", "The body was signed with CRLF line ends, and now has LF.")
    yield from _recodings(body)
    if payload is not None and len(body) <= MAX_BYTES_FOR_LAYOUTS:
        again = Cause("re-serialised", "The JSON was parsed and re-serialised after signing. Verify the raw bytes.")
        yield from ((text.encode(errors="backslashreplace"), again) for text in _layouts(payload))


def _recodings(body: bytes) -> Iterator[tuple[bytes, Cause]]:
    names = {"utf-8": "UTF-8", "utf-8-sig": "UTF-8 with a BOM", "latin-1": "Latin-1", "cp1252": "Windows-1252"}
    names |= {"utf-16": "UTF-16", "utf-16-le": "UTF-16", "ascii": "ASCII"}
    here = json.detect_encoding(body)
    for wrong in ("latin-1", "cp1252"):
        with suppress(UnicodeError):
            original = body.decode().encode(wrong).decode()
            message = f"The text encoding changed: UTF-8 was signed, then read as {names[wrong]} and encoded again."
            yield original.encode(), Cause("text-encoding", message)
    for read, signed in [(here, other) for other in names] + [("cp1252", "utf-8"), ("latin-1", "utf-8")]:
        with suppress(UnicodeError):
            message = f"The text encoding changed: {names[signed]} was signed, and this is {names.get(read, read)}."
            text = body.decode(read)
            # A shell that re-encodes a file also ends it with a newline.
            for version in (text, text.rstrip("\r\n")):
                yield version.encode(signed, "replace"), Cause("text-encoding", message)


def _layouts(payload: Any) -> Iterator[str]:
    """The same JSON as common libraries write it."""
    shapes = [(None, (",", ":")), (None, (", ", ": ")), (2, (",", ": ")), (4, (",", ": "))]
    for (indent, separators), only_ascii, sort in product(shapes, (False, True), (False, True)):
        with suppress(RecursionError):
            text = json.dumps(payload, indent=indent, separators=separators, ensure_ascii=only_ascii, sort_keys=sort)
            yield text
            yield text + "\n"
            yield text.replace("/", "\\/")
            yield re.sub("[<>&]", lambda match: f"\\u{ord(match[0]):04x}", text)


def _keys(profile: Profile, secret: str) -> Iterator[tuple[bytes, Cause]]:
    key = profile.signature.key
    clean = secret.strip()
    spaces = Cause("secret-whitespace", "The secret has whitespace around it on one side, such as a final newline.")
    quotes = Cause("secret-quotes", "The secret has quotes around it on one side.")
    for text in (clean, clean + "\n", clean + "\r\n", clean + "\r", clean + " ", " " + clean):
        with suppress(SecretError):
            yield derive_key(key, text), spaces
    for text in (clean.strip("\"'"), f'"{clean}"'):
        with suppress(SecretError):
            yield derive_key(key, text), quotes

    prefix = key.prefix or "".join(re.findall("^[a-z]+_", clean))
    bare = clean.removeprefix(prefix)
    rule = "uses the whole secret as text" if key.decode == "text" else f"drops its prefix and decodes {key.decode}"
    fault = "key-prefix" if key.decode == "text" else "key-not-decoded"
    for text, how in ((bare, "without"), (prefix + bare, "with")):
        what = f"the secret's text {how} the prefix {prefix!r}" if prefix else "the secret's text, not decoded"
        yield text.encode(errors="replace"), Cause(fault, f"The key used was {what}; {profile.title} {rule}.")
    for decode in ("base64", "hex"):
        with suppress(SecretError):
            cause = Cause("key-decoded", f"The key used was the secret decoded from {decode}; {profile.title} {rule}.")
            yield derive_key(replace(key, prefix=prefix, decode=decode), clean), cause


def _signed_texts(profile: Profile) -> Iterator[tuple[str, Cause]]:
    users: dict[str, list[str]] = {}
    for other in shipped_profiles():
        users.setdefault(other.signature.signs, []).append(other.title)
    for signs, titles in users.items():
        message = (
            f"It signs {signs}, the scheme of {', '.join(titles)}; {profile.title} signs {profile.signature.signs}."
        )
        yield signs, Cause("other-scheme", message)


def _other_vendor(profile: Profile, secrets: Sequence[str], body: bytes, headers: Headers) -> list[Cause]:
    ours = header_value(headers, profile.signature.at.header or "")
    present = [other for other in shipped_profiles() if header_value(headers, other.signature.at.header or "")]
    for other in present:
        if is_authentic(other, secrets, body, headers):
            return [Cause("other-vendor", f"It is signed by the scheme of {other.title}. Use --profile {other.name}.")]
    if present and not ours:
        other = present[0]
        return [Cause("other-vendor", f"It has the signature header of {other.title}. Try --profile {other.name}.")]
    return []


def shipped_profiles() -> list[Profile]:
    return [load_profile(name) for name in shipped.profile_files()]
