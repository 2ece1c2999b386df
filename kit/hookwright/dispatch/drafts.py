"""Turn a payload into an event that is ready to store: filled in, cut, validated and frozen. No I/O."""

import hashlib
import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from hookwright import bodies
from hookwright.contract import ANY_TYPE, Contract, Fault, Profile, pointer
from hookwright.dispatch.errors import Invalid, check_text
from hookwright.dispatch.routing import Router
from hookwright.errors import HookwrightError
from hookwright.outgoing import event_headers, iso_time, new_event_id, stamp
from hookwright.text import printable, shorten

MAX_BODY = 25 * 2**20  # where the profile states no limit
FALLBACK_TEST_TYPE = "webhook.test"
_FAULTS_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Draft:
    id: str
    name: str
    digest: bytes  # of the payload as it was given, to tell a repeat from a clash
    body: bytes  # with every opt-in field
    optional: Mapping[str, list[str]]  # the opt-ins that this event has fields of
    filtered: Mapping[str, str | None]

    def variant(self, opt_in: Iterable[str]) -> tuple[str, ...]:
        return tuple(key for key in opt_in if key in self.optional)

    def body_for(self, variant: tuple[str, ...]) -> bytes:
        withheld = [at for key, fields in self.optional.items() if key not in variant for at in fields]
        if not withheld:
            return self.body
        payload = bodies.read(self.body)
        for at in withheld:
            if (place := _member(payload, at)) is not None:
                del place[0][place[1]]
        return bodies.encode(payload)


def _member(payload: Any, at: str) -> tuple[Any, Any] | None:
    """The container and key that a pointer names, if it is there, even with a null."""
    parent, last = pointer.get(payload, at.rpartition("/")[0]), pointer.split(at)[-1]
    if isinstance(parent, list) and last.isdecimal() and int(last) < len(parent):
        return parent, int(last)
    return (parent, last) if isinstance(parent, dict) and last in parent else None


def draft(contract: Contract, router: Router, payload: Any, name: str | None, event_id: str | None) -> Draft:
    profile = contract.require_profile()
    payload, has_decimals = _as_json(payload)
    name = _settle_name(contract, payload, name)
    event_id = _settle_id(profile, payload, event_id)
    try:
        event_headers(profile, event_id=event_id, name=name, delivery_id="-")
    except HookwrightError as error:
        raise Invalid(str(error), "event" if event_id.isascii() else "id") from None
    digest = hashlib.sha256(f"{name}\n{bodies.canonical(payload)}".encode()).digest()[:16]
    for rule in router.opt_in.values():
        if cut := rule.get("cut"):
            _cut(payload, cut)
    if faults := _fill_time_and_validate(contract, payload, name, has_decimals):
        listed = "; ".join(shorten(printable(str(fault)), 200).rstrip(".") for fault in faults[:_FAULTS_SHOWN])
        more = f"; and {len(faults) - _FAULTS_SHOWN} more" if len(faults) > _FAULTS_SHOWN else ""
        raise Invalid(f"the payload is not a valid {name} event: {listed}{more}.", "payload")
    body, limit = bodies.encode(payload), profile.max_body or MAX_BODY
    if len(body) > limit:
        raise Invalid(f"the payload is {len(body):,} bytes, and the limit is {limit:,}.", "payload")
    optional = {
        key: rule["fields"] for key, rule in router.opt_in.items() if any(_member(payload, at) for at in rule["fields"])
    }
    return Draft(event_id, name, digest, body, optional, router.filtered_values(name, payload))


def draft_test(contract: Contract, router: Router) -> Draft:
    """The contract's test event. Without one, a bare event of a type that no handler takes for real."""
    from hookwright.samples.events import fresh_message

    name = contract.fields.test or FALLBACK_TEST_TYPE
    if contract.find(name):
        message = fresh_message(contract, name)
        return draft(contract, router, message.payload, name, message.id)
    payload: dict[str, Any] = {}
    event_id = new_event_id(contract.fields)
    _write_name(contract, payload, name)
    stamp(contract.require_profile(), payload, event_id=event_id, now=time.time())
    return Draft(event_id, name, b"", bodies.encode(payload), {}, {})


def _as_json(payload: Any) -> tuple[Any, bool]:
    """A copy that holds just what a receiver would read, so that the caller's own is never changed."""
    try:
        return bodies.copy(payload.to_dict() if hasattr(payload, "to_dict") else payload)
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise Invalid(f"the payload cannot be written as JSON: {error}.", "payload") from None


def _write_name(contract: Contract, payload: Any, name: str) -> None:
    fields = contract.fields
    for locations, value in zip((fields.type, fields.subtype), fields.split_name(name), strict=True):
        for at in locations:
            if at.body and value and pointer.get(payload, at.body) is None:
                pointer.put(payload, at.body, value)


def _settle_name(contract: Contract, payload: Any, given: str | None) -> str:
    fields, headers = contract.fields, dict[str, str]()
    if given is not None:
        _write_name(contract, payload, check_text(given, "event"))
        for locations, value in zip((fields.type, fields.subtype), fields.split_name(given), strict=True):
            for at in locations if value else ():
                at.write(headers, value or "")
    name = contract.name_of(payload, headers)
    if given and name and given not in (name, fields.split_name(name)[0]):
        raise Invalid(f"the payload's type is {shorten(name)!r}, not {given!r}.", "event")
    name = name or given
    if name is None and not fields.type and len(contract.events) <= 1:
        name = contract.events[0].name if contract.events else ANY_TYPE
    if name is None and isinstance(payload, list):
        raise Invalid(
            "the payload is an array, not an event. Give several events as JSON Lines, one a line.", "payload"
        )
    if name is None:
        place = f" at {fields.type[0]}" if fields.type and fields.type[0].body else ""
        raise Invalid(f"the payload has no event type{place}. Name one (--event).", "event")
    check_text(name, "event")
    if contract.events:
        try:
            contract.event(name)
        except HookwrightError as error:
            raise Invalid(str(error), "event") from None
    return name


def _settle_id(profile: Profile, payload: Any, given: str | None) -> str:
    """A given id replaces the payload's own."""
    event_id = given
    for at in profile.event.id if given is None else ():
        if at.body and (own := pointer.get(payload, at.body)) is not None:
            event_id = str(own) if type(own) is int else own
            break
    event_id = new_event_id(profile.event) if event_id is None else check_text(event_id, "id")
    stamp(profile, payload, event_id=event_id)
    return event_id


def _cut(payload: Any, rule: Mapping[str, Any]) -> None:
    text = pointer.get(payload, rule["at"])
    if isinstance(text, str):
        pointer.put(payload, rule["at"], text[: rule["length"]])
        if "flag" in rule and (len(text) > rule["length"] or pointer.get(payload, rule["flag"]) is None):
            pointer.put(payload, rule["flag"], len(text) > rule["length"])


def _fill_time_and_validate(contract: Contract, payload: Any, name: str, has_decimals: bool) -> list[Fault]:
    """A missing time is written as RFC 3339, or as Unix seconds where the schema refuses that."""

    def validate() -> list[Fault]:  # on floats, as `hookwright validate` does
        return contract.validate(json.loads(bodies.encode(payload)) if has_decimals else payload, name)

    now, window = time.time(), contract.require_profile().timestamp
    if window and window.at.body:
        pointer.put(payload, window.at.body, int(now * window.per_second))
    missing = [at.body for at in contract.fields.time if at.body and pointer.get(payload, at.body) is None]
    for at in missing:
        pointer.put(payload, at, iso_time(now))
    faults = validate() if contract.events else []
    refused = [at for at in missing if any(fault.pointer == at for fault in faults)]
    for at in refused:
        pointer.put(payload, at, int(now))
    return validate() if refused else faults
