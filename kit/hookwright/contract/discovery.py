"""Finding the events in a schema."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from hookwright.contract import pointer
from hookwright.contract.inference import Inference, is_action
from hookwright.contract.listings import listings_of
from hookwright.contract.location import Location
from hookwright.contract.model import ANY_TYPE, Event
from hookwright.contract.profile import EventFields
from hookwright.contract.tags import Path, Tags, Value, all_of, body_path
from hookwright.contract.walk import ANNOTATIONS, EVENT_NAME, UNIONS, Definitions, Schema, any_of, conjuncts, ref_name

_LABEL_ENDING = re.compile(r"(?<=.)([\W_]+(event|payload|webhook)|(?<=[a-z0-9])(Event|Payload|Webhook))+$")

# A key that is written as a title or an operation's id may well not be the type that payloads carry.
_PROSE_KEY = re.compile(r"[^./:]*([ -]|[a-z][A-Z])[^./:]*")


class Entry(NamedTuple):
    """A schema that describes one event or several: a file, an OpenAPI webhook, or a branch of a union."""

    label: str | None  # its key, or the name of its file or definition
    schema: Schema
    declared: bool = False  # the label is meant as the event's name
    description: str = ""
    examples: tuple[Any, ...] = ()
    header: str | None = None  # where OpenAPI says that the type travels
    header_values: tuple[str, ...] = ()
    hinted: tuple[str, ...] = ()  # the type that its own field gives as an example


class Discovery:
    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self.tags = Tags(definitions)
        self._inference = Inference(self.tags)

    def discover(self, entries: Sequence[Entry], fields: EventFields) -> tuple[EventFields, tuple[Event, ...]]:
        """The events, and `fields` with the places of the type and subtype filled in where it names none."""
        entries = [self._with_own_name(entry) for entry in entries]
        branches = [branch for entry in entries for branch in self._branches(entry)]
        if not fields.type:
            fields = replace(fields, type=self._type_locations(entries, branches))
        path = body_path(fields.type)
        types = list(self._by_body(entries, path) if path else self._by_label(branches, fields))
        if not types or (not path and any(branch.label is None for branch in branches)):
            whole = any_of([entry.schema for entry in entries])
            types = [(ANY_TYPE, Entry(None, whole))]
        if not fields.subtype and types[0][0] != ANY_TYPE:
            # In a folder or OpenAPI document a label may hold the action too, which makes each look like a type.
            grouped = [(name if path else "", entry.schema) for name, entry in types]
            if found := self._inference.subtype_path(grouped, path):
                fields = replace(fields, subtype=(Location(body=pointer.join(found)),))
        events = self._events(types, body_path(fields.subtype), labelled=not path)
        if not path and _hyphens_stand_for_underscores(events, branches):
            events = tuple(replace(event, type=event.type.replace("-", "_")) for event in events)
        if fields.subtype and (dotted := frozenset(event.type for event in events if "." in event.type)):
            fields = replace(fields, dotted_types=dotted)
        return fields, events

    def _type_locations(self, entries: Sequence[Entry], branches: Sequence[Entry]) -> tuple[Location, ...]:
        headers = tuple(Location(header=name) for name in {entry.header: None for entry in entries} if name)
        if any(len(entry.header_values) == 1 for entry in entries):
            return headers
        labelled = [(branch.label, branch.schema) for branch in branches]
        path = self._inference.type_path(labelled, declared=all(branch.declared for branch in branches))
        if not path or (headers and is_action(path)):
            return headers
        return (Location(body=pointer.join(path)),)

    def _by_body(self, entries: Sequence[Entry], path: Path) -> Iterator[tuple[str, Entry]]:
        entries = self._with_field_examples(entries, path)
        shown = [(entry.label, value) for entry in entries for value in _shown(entry, path)]
        # An example may be a careless copy of another's, so examples name events only where keys mostly do not.
        keys_are_types = 2 * sum(label == value for label, value in shown) >= len(shown)
        claimed = {entry.label for entry in entries if entry.declared}
        listings = listings_of([self.tags.named(entry.schema, path) for entry in entries], claimed)
        typed = bool(claimed) or any(listing.values for listing in listings)
        unsure = []  # webhooks that take any type, and whose names are only a guess
        for entry, listing in zip(entries, listings, strict=True):
            named = listing.values
            values: Collection[Value] = named
            if entry.declared and entry.label:
                examples = [] if keys_are_types else [v for v in _shown(entry, path) if not named or v in named]
                # Of a list that webhooks share, each takes its own. What no other lists would be lost if left out.
                own = listing.alike(entry.label) or [*examples]
                values = dict.fromkeys([*own, *listing.exclusive]) if own else listing.unclaimed or named
                if not named and not self._note(entry.schema, EVENT_NAME):
                    if len(entries) == 1 and "." not in entry.label:  # one webhook for everything
                        unsure.append(entry)
                    elif not values:
                        values = [entry.label]
                        if _PROSE_KEY.fullmatch(entry.label) and not (shown and keys_are_types):
                            unsure.append(entry._replace(description="", examples=()))
                elif not values:
                    values = [entry.label]
            for value in values:
                yield str(value), entry._replace(schema=self.tags.narrow(entry.schema, path, value))
            rest = [] if entry.declared else [b for b in self._branches(entry) if not self.tags.named(b.schema, path)]
            for branch in (each for each in rest if self.tags.cases(each.schema, path)):
                if branch.declared and branch.label:
                    yield branch.label, branch._replace(schema=self.tags.narrow(branch.schema, path, branch.label))
                elif len(entries) == 1 or (not typed and self._inference.mentions(branch.schema, path)):
                    yield ANY_TYPE, branch
        yield from ((ANY_TYPE, entry) for entry in unsure)

    def _with_field_examples(self, entries: Sequence[Entry], path: Path) -> Sequence[Entry]:
        """Where webhooks have no whole examples, those of the type's own field stand in, if each has another."""
        own = [self._inference.examples(entry.schema, path) if entry.declared else [] for entry in entries]
        counts = Counter(value for values in own for value in values)
        return [
            entry._replace(hinted=tuple(values)) if len(values) == 1 == counts[values[0]] < len(entries) else entry
            for entry, values in zip(entries, own, strict=True)
        ]

    def _by_label(self, branches: Sequence[Entry], fields: EventFields) -> Iterator[tuple[str, Entry]]:
        listings = listings_of([branch.header_values for branch in branches])
        for branch, listing in zip(branches, listings, strict=True):
            if branch.label is None:
                continue
            if listing.values and branch.label not in listing.values:
                yield from ((str(value), branch) for value in listing.alike(branch.label) or listing.values)
            else:
                yield branch.label if branch.declared else _LABEL_ENDING.sub("", branch.label), branch

    def _events(self, types: list[tuple[str, Entry]], path: Path | None, *, labelled: bool) -> tuple[Event, ...]:
        found: dict[tuple[str, str | None], list[Entry]] = {}
        for name, entry in types:
            if not path or name == ANY_TYPE or not (actions := self.tags.named(entry.schema, path)):
                found.setdefault((name, None), []).append(entry)
                continue
            if labelled and len(actions) == 1 and name not in entry.header_values:
                name = re.sub(rf"(?<=.)[\W_]{_loosely(str(*actions))}$", "", name)
            for action in [*actions, None] if None in self.tags.cases(entry.schema, path) else [*actions]:
                narrowed = entry._replace(schema=self.tags.narrow(entry.schema, path, action))
                found.setdefault((name, None if action is None else str(action)), []).append(narrowed)
        events = []
        for (name, subtype), versions in found.items():
            schemas = [entry.schema for entry in versions]
            schema = any_of([each for at, each in enumerate(schemas) if name == ANY_TYPE or each not in schemas[:at]])
            description = versions[0].description or self._note(schema, "description") or ""
            events.append(Event(name, subtype, schema, description, tuple(e for v in versions for e in v.examples)))
        return tuple(events)

    def _branches(self, entry: Entry) -> list[Entry]:
        """The alternatives of an entry that is a union, each with what stands around the union."""
        split = None if entry.declared else self._split(entry.schema)
        if not split:
            return [entry]
        around, branches = split
        found = []
        for branch in branches:
            own = self._with_own_name(Entry(self._label(branch), branch))
            found.append(own._replace(schema=all_of(around, [branch])))
        if entry.label and all(branch.label is None for branch in found):
            return [branch._replace(label=entry.label) for branch in found]
        return found

    def _split(self, schema: Schema) -> tuple[dict[str, Any], list[Schema]] | None:
        if isinstance(schema, bool):
            return None
        for union in UNIONS:
            if union in schema:
                return {k: v for k, v in schema.items() if k != union and k not in ANNOTATIONS}, schema[union]
        parts = conjuncts(schema, self._definitions)
        for at, part in enumerate(parts):
            if split := self._split(part):
                around = {k: v for k, v in schema.items() if k not in ("$ref", "allOf") and k not in ANNOTATIONS}
                written = ([{"$ref": schema["$ref"]}] if "$ref" in schema else []) + schema.get("allOf", [])
                if any(key.startswith("unevaluated") for key in split[0]):
                    return (split[0] | around, split[1]) if len(parts) == 1 else None
                others = [*written[:at], *written[at + 1 :], *([split[0]] if split[0] else [])]
                return ({**around, "allOf": others} if others else around), split[1]
        return None

    def _label(self, schema: Schema) -> str | None:
        if isinstance(schema, bool):
            return None
        return ref_name(schema["$ref"]) if "$ref" in schema else schema.get("title")

    def _with_own_name(self, entry: Entry) -> Entry:
        name = self._note(entry.schema, EVENT_NAME)
        return entry._replace(label=name, declared=True) if name else entry

    def _note(self, schema: Schema, keyword: str) -> str | None:
        """An annotation of a schema or of what it is made of. Later parts of an `allOf` are the more particular."""
        if isinstance(schema, bool):
            return None
        parts = [*schema.get("allOf", ())][::-1]
        if "$ref" in schema:
            parts.append(self._definitions[ref_name(schema["$ref"])])
        if keyword == "description":
            parts += schema.get("anyOf", ())[:1]
        inner = next((text for part in parts if (text := self._note(part, keyword))), None)
        own: str | None = schema.get(keyword)
        return (inner or own) if "allOf" in schema and "$ref" not in schema else (own or inner)


def _shown(entry: Entry, path: Path) -> list[str]:
    """The types that an entry's examples have."""
    values = (pointer.get(example, pointer.join(path)) for example in entry.examples)
    return list({value: None for value in values if isinstance(value, str)} or entry.hinted)


def _hyphens_stand_for_underscores(events: Sequence[Event], branches: Sequence[Entry]) -> bool:
    """Whether the keys were made from the names, as `order-part-paid` shows where its action is `part_paid`."""
    keys = {branch.label or "" for branch in branches if branch.declared and not branch.header_values}
    return (
        len(keys) == len(branches)
        and not any("_" in key for key in keys)
        and any(f"{e.type}-{e.subtype}".replace("_", "-") in keys for e in events if "_" in (e.subtype or ""))
    )


def _loosely(name: str) -> str:
    return r"[\W_]".join(map(re.escape, re.split(r"[\W_]", name)))
