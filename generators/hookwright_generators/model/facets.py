"""A schema opened into the plain schemas that all apply to one value, each with the place it came from.

`flatten` says what they add up to. Keeping them apart as well tells when two places have the same type, which
definition a type is named after, and which type it narrows.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from hookwright.contract import Contract, Schema
from hookwright.contract.merge import Flat, flatten, type_names
from hookwright_generators.model.names import pascal
from hookwright_generators.model.types import Path

UNION_KEYWORDS = ("oneOf", "anyOf")
OBJECT_KEYWORDS = frozenset(
    ("properties", "required", "additionalProperties", "unevaluatedProperties", "patternProperties")
)
CONDITION_KEYWORDS = frozenset(("if", "dependentSchemas"))
VALUE_KEYWORDS = frozenset(("type", "const", "enum", "format", "items", "prefixItems", "maxItems", "maximum"))
_MERGED_KEYWORDS = OBJECT_KEYWORDS | VALUE_KEYWORDS
_NEVER: Flat = {"not": True}


@dataclass(frozen=True, eq=False, slots=True)
class Facet:
    """One schema's own keywords, or one of its unions. Facets are compared by identity."""

    schema: Flat  # as written
    path: Path
    keywords: Flat  # those that shape a type
    branches: tuple[Schema, ...] = ()

    @property
    def shapes_object(self) -> bool:
        return not (OBJECT_KEYWORDS.isdisjoint(self.keywords) and CONDITION_KEYWORDS.isdisjoint(self.keywords))


@dataclass(frozen=True, slots=True)
class Source:
    """A definition, or a member of some object, with all of its facets."""

    path: Path
    schema: Schema
    facets: tuple[Facet, ...]
    description: str
    is_definition: bool


@dataclass(frozen=True, slots=True)
class Opened:
    facets: tuple[Facet, ...] = ()
    sources: tuple[Source, ...] = ()  # innermost first
    description: str = ""
    deprecated: bool = False

    def __add__(self, other: "Opened") -> "Opened":
        return Opened(
            tuple(dict.fromkeys(self.facets + other.facets)),
            tuple({id(source): source for source in self.sources + other.sources}.values()),
            other.description or self.description,
            other.deprecated or self.deprecated,
        )

    def without(self, facets: Iterable[Facet]) -> "Opened":
        dropped = set(facets)
        return Opened(tuple(facet for facet in self.facets if facet not in dropped), self.sources, self.description)


class Opener:
    def __init__(self, contract: Contract) -> None:
        self._resolve = contract.resolve
        self._homes: dict[int, Path] = {}
        self._opened: dict[int, tuple[Schema, Opened]] = {}  # holding the schema keeps its id its own
        self._definitions: dict[str, Opened] = {}

    def open(self, schema: Schema, path: Path) -> Opened:
        """`path` names the schema unless it is a member of an object opened before, which then names it."""
        if isinstance(schema, bool):
            return Opened() if schema else Opened((Facet(_NEVER, path, _NEVER),))
        if known := self._opened.get(id(schema)):
            return known[1]
        home = self._homes.get(id(schema))
        path = home or path
        opened = self._own(schema, path)
        if "$ref" in schema or "allOf" in schema:
            inherited = self._definition(schema["$ref"]) if "$ref" in schema else Opened()
            for member in schema.get("allOf", ()):
                inherited += self.open(member, path)
            opened = inherited + opened
        if home:
            opened += Opened(sources=(Source(home, schema, opened.facets, opened.description, False),))
        self._opened[id(schema)] = schema, opened
        return opened

    def preview(self, schema: Schema) -> Flat:
        """What a schema adds up to. Unlike opening it, this does not fix its members' names."""
        return flatten(schema, self._resolve)

    def merge(self, facets: Iterable[Facet]) -> Flat:
        members = [facet.keywords for facet in facets]
        return self.preview(members[0] if len(members) == 1 else {"allOf": members})

    def _definition(self, ref: str) -> Opened:
        if ref not in self._definitions:
            self._definitions[ref] = Opened()  # a schema that includes itself adds nothing the second time
            path, schema = (pascal(ref.removeprefix("#/$defs/")),), self._resolve(ref)
            opened = self.open(schema, path)
            source = Source(path, {"$ref": ref}, opened.facets, opened.description, True)
            self._definitions[ref] = opened + Opened(sources=(source,))
        return self._definitions[ref]

    def _own(self, schema: Flat, path: Path) -> Opened:
        keywords = {key: value for key, value in schema.items() if key in _MERGED_KEYWORDS}
        # Parsing keeps unknown members anyway, and a closed object would forbid those that an `allOf` adds.
        for key in ("additionalProperties", "unevaluatedProperties"):
            if keywords.get(key) is False:
                del keywords[key]
        if not CONDITION_KEYWORDS.isdisjoint(schema):
            keywords["if"] = True  # only a mark: conditions are read from the schema as written
        facets = [Facet(schema, path, keywords)] if keywords else []
        facets += [Facet(schema, path, {}, tuple(schema[key])) for key in UNION_KEYWORDS if schema.get(key)]
        for key, member in schema.get("properties", {}).items():
            self.settle(member, (*path, pascal(key)))
        self.settle(schema.get("items"), (*path, "Item"))
        self.settle(schema.get("additionalProperties"), (*path, "Value"))
        description = schema.get("description")
        description = description if isinstance(description, str) else ""
        return Opened(tuple(facets), (), description, schema.get("deprecated") is True)

    def settle(self, schema: Any, path: Path) -> None:
        """Name a member, unless it has a name."""
        if isinstance(schema, dict):
            self._homes.setdefault(id(schema), path)


def kinds_of(flat: Flat) -> list[str]:
    """What `type` allows. Authors often leave it out where the other keywords make it plain."""
    if named := type_names(flat):
        return named
    if not OBJECT_KEYWORDS.isdisjoint(flat):
        return ["object"]
    return ["array"] if "items" in flat or "prefixItems" in flat else ["any"]
