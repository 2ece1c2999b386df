"""Working out where a payload carries its event type, from the schema's `const` and `enum` values."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from hookwright.contract import pointer
from hookwright.contract.tags import Path, Tags
from hookwright.contract.walk import UNIONS, Schema, conjuncts

MAX_DEPTH = 6

# How strongly a key's name, without case or punctuation, suggests an event type.
_PLAIN, _WEAK, _LIKELY, _EXPLICIT = range(4)
_NAMES = {
    **dict.fromkeys(("eventtype", "eventname", "eventkind", "eventcode", "eventkey", "detailtype"), _EXPLICIT),
    **dict.fromkeys(("webhooktype", "webhookevent", "notificationtype", "triggerevent", "alertname"), _EXPLICIT),
    **dict.fromkeys(("type", "event", "topic", "kind", "objectkind", "messagetype", "subscriptiontype"), _LIKELY),
    **dict.fromkeys(("name", "trigger", "recordtype", "resourcetype"), _WEAK),
}
_ACTIONS = frozenset({"action", "subtype", "eventaction", "eventsubtype", "webhookcode", "operation", "verb"})
_ENVELOPES = frozenset({"event", "meta", "metadata", "header", "headers", "envelope", "webhook", "notification"})
_VERSION = re.compile(r".*version|v|ver|rev|revision|schema|dataschema")


class Ambiguous(Exception):
    def __init__(self, paths: list[Path]) -> None:
        self.pointers = [pointer.join(path) for path in paths]


@lru_cache(maxsize=4096)
def squashed(name: object) -> str:
    """A name without case or punctuation."""
    return re.sub(r"[\W_]+", "", str(name).lower())


def _strength(path: Path) -> int:
    """How strongly a path's names suggest an event type. `/sender/type` does not; `/event/type` does."""
    strength = _NAMES.get(squashed(path[-1]), _PLAIN)
    if len(path) == 1 or strength in (_PLAIN, _EXPLICIT):
        return strength
    parent = squashed(path[-2])
    return _EXPLICIT if parent == "event" else strength if parent in _ENVELOPES else _WEAK


class Inference:
    def __init__(self, tags: Tags) -> None:
        self._tags = tags
        self._found: dict[tuple[int, int], tuple[Schema, dict[Path, None]]] = {}

    def type_path(self, branches: Sequence[tuple[str | None, Schema]]) -> Path | None:
        """Where the type is, given the labelled alternatives of a schema. None if it is not in the body."""
        counts = Counter(path for _, schema in branches for path in self._paths(schema, MAX_DEPTH))
        paths = [path for path, count in counts.items() if path and (2 * count >= len(branches) or len(path) == 1)]
        ranks = {path: rank for path in paths if (rank := self._rank(path, branches))}
        if not ranks:
            return None
        top = max(ranks.values())
        best = [path for path, rank in ranks.items() if rank == top]
        named = [[self._tags.named(schema, path) for _, schema in branches] for path in best]
        if any(other != named[0] for other in named):
            raise Ambiguous(best)
        return best[0]

    def _rank(self, path: Path, branches: Sequence[tuple[str | None, Schema]]) -> tuple[int, ...] | None:
        """How good a path is as the type's place; higher is better. None if it cannot be."""
        key, strength = squashed(path[-1]), _strength(path)
        if _VERSION.fullmatch(key):
            return None
        named = [(label, self._tags.named(schema, path)) for label, schema in branches]
        tagged = [(label, values) for label, values in named if values]
        if not tagged:  # a free string
            everywhere = all(path in self._paths(schema, MAX_DEPTH) for _, schema in branches)
            return (1, 0, strength, -len(path)) if strength >= _LIKELY and everywhere else None
        cases = {frozenset(case) for _, schema in branches for case in self._tags.cases(schema, path) if case}
        values = {value for case in cases for value in case}
        complete = len(tagged) == len(branches)
        separate = complete and len(branches) > 1 and sum(len(own) for _, own in tagged) == len(values)
        splits = len({frozenset(own) for _, own in tagged}) > 1
        if len(branches) > 1 and strength < _LIKELY and not separate and not (splits and complete and strength):
            listed = {squashed(value) for value in values}
            if not all(squashed(label) in listed for label, _ in named):
                return None
        if len(branches) == 1 and strength < _LIKELY:
            dotted = all("." in str(value).strip("0123456789.") for value in values)
            if not ((len(cases) > 1 and (len(path) == 1 or strength)) or dotted or path == ("action",)):
                return None
        if 2 * len(tagged) < len(branches) and not (strength >= _LIKELY and len(path) == 1):
            return None
        if key in _ACTIONS:
            return (2, 0, -1, -len(path))
        if strength >= _LIKELY and (splits or len(values) > 1):
            return (4, splits or len(cases) > 1, strength, -len(path))
        if strength >= _LIKELY:  # one value throughout: the only event, or a marker beside the real type
            return (3 if len(branches) == 1 else 2, 0, strength, -len(path))
        return (3, 1, strength, -len(path)) if len(branches) > 1 else (2 if strength else 1, 0, strength, -len(path))

    def subtype_path(self, types: Sequence[tuple[str, Schema]], type_path: Path | None) -> Path | None:
        """Where an action refines the type: it tells one type's cases apart, or every type lists its actions."""
        paths = {path: None for _, schema in types for path in self._paths(schema, len(type_path or "/"))}
        for path in paths:
            if not path or path == type_path or squashed(path[-1]) not in _ACTIONS:
                continue
            if path[:-1] not in ((), (type_path or ())[:-1]):
                continue
            cases: dict[str, set[frozenset[Any]]] = {}
            for name, schema in types:
                cases.setdefault(name, set()).update(frozenset(c) for c in self._tags.cases(schema, path) if c)
            if any(len(own) > 1 for own in cases.values()):
                return path
            if len(cases) > 1 and all(own and "." not in name for name, own in cases.items()):
                return path
        return None

    def mentions(self, schema: Schema, path: Path) -> bool:
        return path in self._paths(schema, MAX_DEPTH)

    def _paths(self, schema: Schema, depth: int) -> dict[Path, None]:
        """The paths that hold a constant, or a string under a telling name. The empty path marks a constant itself."""
        if isinstance(schema, bool):
            return {}
        key = id(schema), depth
        if key in self._found:
            return self._found[key][1]
        found: dict[Path, None] = {(): None} if "const" in schema or "enum" in schema else {}
        for name, member in schema.get("properties", {}).items() if depth else ():
            if isinstance(member, bool):
                continue
            may_be_text = "string" in member.get("type", "") or "$ref" in member
            if may_be_text and _NAMES.get(squashed(name), _PLAIN) >= _LIKELY and not self._is_object(member):
                found[name,] = None
            if not _LEADS_ON.isdisjoint(member):
                for path in self._paths(member, depth - 1):
                    # Deep down only telling names count, or every enum of a large schema would.
                    if len(path) < 2 or squashed(path[-1]) in _NAMES:
                        found[name, *path] = None
        parts = [*conjuncts(schema, self._tags.definitions), *(b for union in UNIONS for b in schema.get(union, ()))]
        for part in (*parts, *(schema[keyword] for keyword in ("if", "else") if keyword in schema)):
            found |= self._paths(part, depth)
        self._found[key] = schema, found
        return found

    def _is_object(self, schema: Schema) -> bool:
        return not self._tags.cases(schema, ()) or (
            isinstance(schema, dict)
            and ("properties" in schema or any(map(self._is_object, conjuncts(schema, self._tags.definitions))))
        )


_LEADS_ON = frozenset({"const", "enum", "properties", "$ref", "allOf", *UNIONS})
