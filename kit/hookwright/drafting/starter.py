"""The starter contract, refitted to another profile."""

from typing import Any

from hookwright.contract import Profile, pointer, shipped
from hookwright.files import read_json


def starter_for(profile: Profile, block: dict[str, Any]) -> dict[str, Any]:
    """The starter's events, with their id, type and time where this profile keeps them."""
    schema: dict[str, Any] = read_json(shipped.FOLDER / shipped.CONTRACT_FILE)
    fields, starter_test = profile.event, schema["x-webhook"]["event"]["test"]
    schema["x-webhook"] = block
    refs = []
    for branch in schema.pop("oneOf"):
        name = branch["$ref"].rpartition("/")[2]
        event = schema["$defs"].pop(name)
        name = fields.test or name if name == starter_test else name
        old, event["properties"], event["required"] = event["properties"], {}, []
        kind, subtype = fields.split_name(name)
        wanted = [(at.body, old["id"]) for at in fields.id]
        wanted += [(at.body, {"const": kind}) for at in fields.type] or [("/type", {"const": kind})]
        wanted += [(at.body, {"const": subtype}) for at in fields.subtype if subtype]
        wanted += [(at.body, old["created"]) for at in fields.time]
        wanted += [
            (profile.timestamp.at.body if profile.timestamp else None, {"type": "integer"}),
            ("/data", old["data"]),
        ]
        for place, member in wanted:
            if place:
                _require(event, pointer.split(place), member)
        schema["$defs"][name] = event
        refs.append({"$ref": f"#/$defs/{name}"})
    # Where the type travels in a header, one body can fit several events.
    definitions = schema.pop("$defs")
    return schema | {"anyOf": refs, "$defs": definitions}


def _require(schema: dict[str, Any], steps: list[str], member: dict[str, Any]) -> None:
    for depth, step in enumerate(steps, 1):
        if step not in schema.setdefault("properties", {}):
            schema.setdefault("required", []).append(step)
        schema = schema["properties"].setdefault(step, member if depth == len(steps) else {"type": "object"})
