"""Putting a recording's events, shapes and signing recipe together as a contract."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from hookwright.contract import Location, Profile, pointer
from hookwright.contract.location import header_value, read_first
from hookwright.contract.profile import EventFields
from hookwright.diagnosis import is_authentic, shipped_profiles
from hookwright.drafting.fields import Seen, guess_id, guess_type
from hookwright.drafting.recipe import WINDOW_SECONDS, find_recipe
from hookwright.drafting.shapes import shape_of
from hookwright.errors import HookwrightError
from hookwright.files import parse_body
from hookwright.recording import Recorded
from hookwright.text import counted

# With fewer examples than this, a field that was always there may still be optional.
ENOUGH_EXAMPLES = 3


@dataclass
class Draft:
    schema: dict[str, Any]
    found: list[str]
    unknown: list[str]  # what could not be inferred


def draft_contract(
    requests: Sequence[Recorded], secrets: Sequence[str], source: str, known: tuple[Profile, dict[str, Any]] | None
) -> Draft:
    """`known` is a profile that the user has named, with the `x-webhook` block that stands for it."""
    draft = Draft({"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Webhooks"}, [], [])
    profile, block = known or _find_profile(requests, secrets, draft)
    seen = _events(requests, profile, secrets, draft)
    if not seen:
        raise HookwrightError(f"{source}: holds no JSON event to learn from. {' '.join(draft.unknown)}".strip())
    fields = _find_fields(profile.event if profile else EventFields(), seen, block, draft)
    if profile:
        draft.schema |= {"title": profile.data.get("title", "Webhooks"), "x-webhook": block}
    _describe_events(fields, seen, draft)
    return draft


def _find_profile(
    requests: Sequence[Recorded], secrets: Sequence[str], draft: Draft
) -> tuple[Profile | None, dict[str, Any]]:
    for profile in shipped_profiles():
        signed = [r for r in requests if header_value(r.headers, profile.signature.at.header or "")]
        if signed and not secrets:
            draft.unknown.append(f"Signing: the headers are {profile.title}'s. Give the secret to confirm it.")
            return profile, {"extends": profile.name}
        if any(is_authentic(profile, secrets, request.body, request.headers) for request in signed):
            draft.found.append(f"Signing: the {profile.name} profile.")
            return profile, {"extends": profile.name}
    if not secrets:
        draft.unknown.append("Signing: give the secret in HOOKWRIGHT_SECRET or --secret-file to find the recipe.")
    elif block := find_recipe(requests, secrets):
        profile = Profile.from_data("draft", block)
        scheme = profile.signature
        draft.found.append(f"Signing: {scheme.encoding} {scheme.algorithm} of {scheme.signs}, in {scheme.at}.")
        if profile.timestamp:
            draft.unknown.append(f"Freshness: {WINDOW_SECONDS} s is assumed. See x-webhook.timestamp.")
        draft.unknown.append("Retries and the timeout: traffic does not show them. Add them from the vendor's docs.")
        return profile, block
    else:
        draft.unknown.append("Signing: no usual HMAC recipe gives these signatures. Is it the right secret?")
    return None, {}


def _events(requests: Sequence[Recorded], profile: Profile | None, secrets: Sequence[str], draft: Draft) -> Seen:
    """The requests worth learning from: a forgery or a handshake would spoil the schema."""
    if profile and secrets:
        authentic = [r for r in requests if is_authentic(profile, secrets, r.body, r.headers)]
        if left := len(requests) - len(authentic):
            draft.unknown.append(f"Left out {counted(left, 'request')} with a wrong signature.")
        requests = authentic
    seen = [(request.headers, payload) for request in requests if (payload := parse_body(request.body)) is not None]
    if left := len(requests) - len(seen):
        draft.unknown.append(f"Left out {counted(left, 'request')} with no JSON body.")
    handshake = profile and profile.handshake
    return [request for request in seen if not handshake or handshake.answer(*request) is None]


def _find_fields(fields: EventFields, seen: Seen, block: dict[str, Any], draft: Draft) -> EventFields:
    for name, guess in (("type", guess_type), ("id", guess_id)):
        if any(read_first(getattr(fields, name), *request) for request in seen):
            continue
        if at := guess(seen):
            changes: dict[str, Any] = {name: (at,)}
            fields = replace(fields, **changes)
            block.setdefault("event", {})[name] = [{"header": at.header} if at.header else {"body": at.body}]
            draft.found.append(f"Event {name}: probably {at}.")
        else:
            draft.unknown.append(f"Event {name}: no field or header looks like one. Set x-webhook.event.{name}.")
    return fields


def _describe_events(fields: EventFields, seen: Seen, draft: Draft) -> None:
    by_name: dict[str, list[Any]] = {}
    for headers, payload in seen:
        by_name.setdefault(fields.read_name(headers, payload) or "", []).append(payload)
    if list(by_name) == [""]:
        draft.schema |= shape_of(by_name[""])
        return
    if untyped := by_name.pop("", None):
        draft.unknown.append(f"Left out {counted(len(untyped), 'request')} with no event type.")
    definitions = {}
    for name, payloads in sorted(by_name.items()):
        definitions[name] = shape = shape_of(payloads)
        for places, value in zip((fields.type, fields.subtype), fields.split_name(name), strict=True):
            for at in places:
                _fix_value(shape, at, value)
    refs = [{"$ref": "#" + quote(pointer.join(["$defs", name]), "/$:", errors="replace")} for name in definitions]
    draft.schema |= {"anyOf": refs, "$defs": definitions}
    draft.found.append("Events: " + ", ".join(f"{name} ({len(by_name[name])})" for name in definitions) + ".")
    draft.unknown.append("Events, fields and enum values that the recording does not hold.")
    if few := [name for name in definitions if len(by_name[name]) < ENOUGH_EXAMPLES]:
        draft.unknown.append(f"Which fields are optional in {', '.join(few)}: too few examples.")


def _fix_value(shape: dict[str, Any], at: Location, value: str | None) -> None:
    """Narrow the field that names the event to its one value."""
    if at.body and value:
        place = pointer.join(part for step in pointer.split(at.body) for part in ("properties", step))
        if pointer.get(shape, place + "/type") == "string":
            pointer.put(shape, place, {"const": value})
