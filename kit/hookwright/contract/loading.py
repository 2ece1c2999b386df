"""From a file or a shipped name to a contract."""

import hashlib
import json
import re
from dataclasses import replace
from pathlib import Path

from hookwright.contract import shipped
from hookwright.contract.location import Location
from hookwright.contract.model import ANY_TYPE, Contract, Event
from hookwright.contract.profile import EventFields, Profile
from hookwright.contract.profiles import load_profile, profile_from_block
from hookwright.errors import ContractError
from hookwright.files import read_json


def load_contract(schema: str | Path | None = None, profile: str | Path | Profile | None = None) -> Contract:
    """Load a schema (a path or a shipped name), a profile, or both. `profile` replaces the schema's own."""
    chosen = load_profile(profile) if isinstance(profile, str | Path) else profile
    if schema is None:
        if chosen is None:
            raise ContractError("a contract needs a schema or a profile.")
        return Contract(chosen.name, chosen.title, _digest(chosen.data), "", chosen, chosen.event, (), True, {})
    path = shipped.contract_files().get(str(schema)) or Path(schema)
    root = read_json(path)
    version = root.get("version") or _digest(root)
    title = root.get("title", path.stem)
    name = re.sub("[^a-z0-9]+", "-", title.lower()).strip("-")
    block = root.pop("x-webhook", None)
    if chosen is None and block is not None:
        chosen = profile_from_block(block, name, f"{path}: x-webhook")
    fields = chosen.event if chosen else EventFields()
    fields = replace(fields, type=fields.type or (Location(body="/type"),))
    definitions = root.pop("$defs", {})
    events = []
    for branch in root.get("oneOf", [root]):
        target = definitions[branch["$ref"].removeprefix("#/$defs/")] if "$ref" in branch else branch
        kind = target.get("properties", {}).get("type", {}).get("const", ANY_TYPE)
        events.append(Event(kind, None, branch, target.get("description", "")))
    return Contract(name, title, version, root.get("description", ""), chosen, fields, tuple(events), root, definitions)


def _digest(document: object) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:12]
