"""What a sender puts on the wire: new ids and secrets, stamped payloads, and a request's headers."""

import base64
import os
import random
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import Any

from hookwright.contract import Profile, pointer
from hookwright.contract.profile import EventFields
from hookwright.errors import ContractError, HookwrightError
from hookwright.signing import Signer

_OPEN_LENGTH = 64  # aimed at where a pattern leaves the length open
_PREFIXED_HEX = re.compile(r"\^?([\w-]*)\[(?:0-9a-f|a-f0-9)\]\{(\d+)\}\$?")


@cache
def _maker(pattern: str) -> Callable[[], str]:
    """A source of unguessable strings that fit a pattern."""
    if match := _PREFIXED_HEX.fullmatch(pattern):  # the usual shape, made far quicker
        prefix, size = match[1], int(match[2])
        return lambda: prefix + os.urandom(size // 2 + 1).hex()[:size]
    from hookwright.contract.patterns import from_pattern

    source = random.SystemRandom()

    def make() -> str:
        if not (text := from_pattern(pattern, _OPEN_LENGTH, source, exact=True)):
            raise ContractError(f"no text can be made from the profile's pattern {pattern!r}. Mend it.")
        return text

    return make


def new_event_id(fields: EventFields) -> str:
    return _maker(fields.id_pattern or "evt_[0-9a-f]{24}")()


def new_delivery_id(fields: EventFields) -> str:
    return _maker(fields.delivery_pattern or "whd_[0-9a-f]{24}")()


def new_secret(profile: Profile) -> str:
    key = profile.signature.key
    if key.pattern:
        return _maker(key.pattern)()
    data = os.urandom(32)
    return key.prefix + (base64.b64encode(data).decode() if key.decode == "base64" else data.hex())


def iso_time(now: float) -> str:
    return datetime.fromtimestamp(now, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def stamp(profile: Profile, payload: Any, *, event_id: str | None = None, now: float | None = None) -> None:
    """Write an id and a time into a payload, in place, wherever the profile keeps them in the body."""
    for at in profile.event.id:
        if at.body and event_id is not None:
            numeric = type(pointer.get(payload, at.body)) is int and event_id.isdecimal()
            pointer.put(payload, at.body, int(event_id) if numeric else event_id)
    if now is None:
        return
    for at in profile.event.time:
        if at.body:
            pointer.put(payload, at.body, _time_like(pointer.get(payload, at.body), now))
    if profile.timestamp and profile.timestamp.at.body:
        pointer.put(payload, profile.timestamp.at.body, int(now * profile.timestamp.per_second))


def _time_like(old: Any, now: float) -> int | str:
    """A time in the form of the value that it replaces: Unix seconds, milliseconds or RFC 3339."""
    if isinstance(old, int | float):
        return int(now * 1000 if old > 10**11 else now)
    return iso_time(now)


def event_headers(
    profile: Profile, *, event_id: str | None, name: str | None, delivery_id: str | None = None, attempt: int = 1
) -> dict[str, str]:
    """A request's headers, all but those of the signature."""
    fields, headers = profile.event, {"Content-Type": "application/json"}
    kind, subtype = fields.split_name(name) if name else (None, None)
    for locations, value in (
        (fields.id, event_id),
        (fields.type, kind),
        (fields.subtype, subtype),
        (fields.delivery, fields.delivery and (delivery_id or new_delivery_id(fields))),
        (fields.retry_count, attempt > 1 and str(attempt - 1)),
    ):
        for at in locations:
            if at.header and value:
                if not (value.isascii() and value.isprintable()):
                    raise HookwrightError(f"{value!r} cannot travel in {at}: use printable ASCII only.")
                at.write(headers, value)
    return headers


def request_headers(
    signer: Signer,
    body: bytes,
    *,
    event_id: str | None,
    name: str | None,
    delivery_id: str | None = None,
    attempt: int = 1,
    now: float | None = None,
) -> dict[str, str]:
    """Every header of one signed attempt."""
    headers = event_headers(signer.profile, event_id=event_id, name=name, delivery_id=delivery_id, attempt=attempt)
    return headers | signer.sign(body, event_id=event_id, now=now)
