"""Guessing where recorded requests carry their event's type and id."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from hookwright.contract import Location, pointer
from hookwright.contract.location import Headers

Seen = Sequence[tuple[Headers, Any]]  # each request's headers and payload

# Best first. Names are compared in lower case without punctuation, a member's with its parents' in front.
_TYPE_MEMBERS = ("eventtype", "eventname", "metaeventname", "type", "event", "topic", "kind", "trigger", "action")
_ID_MEMBERS = ("eventid", "metaeventid", "id", "uuid", "messageid", "webhookid", "notificationid")
_NAME = re.compile(r"[A-Za-z][\w./: -]*")
_TYPE_HEADER = re.compile(r"(^|-)(event|event-?(type|name|key)|topic)$", re.IGNORECASE)
_ID_HEADER = re.compile(r"(event|webhook|message)-?id$|idempotency-key$|delivery(-?id)?$", re.IGNORECASE)


def guess_type(seen: Seen) -> Location | None:
    """Of the places that always hold a name, the first that tells events apart; else the first."""
    members, headers = list(_members(seen, _TYPE_MEMBERS)), list(_headers(seen, _TYPE_HEADER))
    # A body's `action` usually refines a type that a header gives.
    places = sorted([*members, *headers], key=lambda at: at.body == "/action")
    names = {at: set(_values(seen, at)) for at in places}
    names = {at: found for at, found in names.items() if all(map(_NAME.fullmatch, found))}
    return next((at for at in names if len(names[at]) > 1), next(iter(names), None))


def guess_id(seen: Seen) -> Location | None:
    """The first place whose value is the same for copies of an event, and differs between events."""
    events = [repr(payload) for _, payload in seen]
    for at in [*_members(seen, _ID_MEMBERS), *_headers(seen, _ID_HEADER)]:
        ids = _values(seen, at)
        if all(ids) and len(set(ids)) == len(set(events)) == len(set(zip(ids, events, strict=True))):
            return at
    return None


def _values(seen: Seen, at: Location) -> list[str]:
    return [at.read(headers, payload) or "" for headers, payload in seen]


def _members(seen: Seen, names: tuple[str, ...]) -> Iterator[Location]:
    payload = seen[0][1] if isinstance(seen[0][1], dict) else {}
    paths = [[key] for key in payload]
    paths += [[key, inner] for key, value in payload.items() if isinstance(value, dict) for inner in value]
    for name in names:
        for path in paths:
            if re.sub("[^a-z]", "", "".join(path).lower()) == name:
                yield Location(body=pointer.join(path))


def _headers(seen: Seen, pattern: re.Pattern[str]) -> Iterator[Location]:
    return (Location(header=name) for name in seen[0][0] if pattern.search(name))
