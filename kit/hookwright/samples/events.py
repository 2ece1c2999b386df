"""Whole sample events: repeatable ones for files and docs, and fresh ones for sending."""

import copy
import time
from dataclasses import dataclass
from typing import Any, Literal

from hookwright.contract import ANY_TYPE, Contract, Schema, pointer
from hookwright.outgoing import new_event_id, stamp

Variant = Literal["typical", "minimal", "full"]
PLACEHOLDER_TYPE = "example.created"


@dataclass(frozen=True, slots=True)
class Message:
    """An event that is ready to be encoded, signed and sent."""

    id: str
    name: str
    payload: Any


def sample(contract: Contract, name: str | None = None, *, seed: int = 0, variant: Variant = "typical") -> Any:
    """A valid payload, the same for the same seed. With no schema it holds just what the profile locates."""
    name = name or default_name(contract)
    payload = _value(contract, contract.event(name).schema) if contract.events else {}
    kind, subtype = contract.fields.split_name(name)
    for at in contract.fields.type:
        if at.body:
            pointer.put(payload, at.body, kind)
    for at in contract.fields.subtype:
        if at.body and subtype:
            pointer.put(payload, at.body, subtype)
    return payload


def default_name(contract: Contract) -> str:
    """A real event type, not the test event, which handlers rightly ignore."""
    names = [event.name for event in contract.events if event.name not in (contract.fields.test, ANY_TYPE)]
    return names[0] if names else PLACEHOLDER_TYPE


def fresh_message(contract: Contract, name: str | None = None, payload: Any = None, *, seed: int = 0) -> Message:
    """A sample, or a copy of `payload`, with a new id and the present time."""
    name = name or (payload is not None and contract.name_of(payload)) or default_name(contract)
    payload = sample(contract, name, seed=seed) if payload is None else copy.deepcopy(payload)
    event_id = new_event_id(contract.fields)
    stamp(contract.require_profile(), payload, event_id=event_id, now=time.time())
    return Message(event_id, name, payload)


def _value(contract: Contract, schema: Schema) -> Any:
    if isinstance(schema, bool):
        return None
    if "const" in schema:
        return schema["const"]
    if choices := schema.get("examples") or schema.get("enum"):
        return copy.deepcopy(choices[0])
    if "$ref" in schema:
        return _value(contract, contract.resolve(schema["$ref"]))
    if "properties" in schema:
        return {key: _value(contract, part) for key, part in schema["properties"].items()}
    return {"string": "text", "integer": 1, "boolean": False, "array": [], "object": {}}.get(str(schema.get("type")))
