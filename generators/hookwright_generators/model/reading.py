"""From schemas to types."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from hookwright.contract import Contract, Schema
from hookwright.contract.merge import Flat, allowed_values, is_never, property_schema, same_value, type_of
from hookwright.errors import ContractError
from hookwright_generators.model.facets import Facet, Opened, Opener, Source, kinds_of
from hookwright_generators.model.families import ENVELOPE
from hookwright_generators.model.inheritance import drop_unsound_bases
from hookwright_generators.model.labels import branch_labels
from hookwright_generators.model.names import pascal
from hookwright_generators.model.types import (
    ANY,
    NULL,
    Alias,
    ArrayOf,
    Field,
    Kind,
    MapOf,
    Path,
    Record,
    Scalar,
    TupleOf,
    Type,
    Union,
    union,
    without_null,
)

MAX_TYPES = 200_000
MAX_BRANCHES = 5_000  # of one union, with those of the unions in it
MAX_NESTING = 32  # lists, maps and unions directly inside each other; compilers give up soon after
MAX_COMBINATIONS = 64  # of the branches of unions that apply to the same value


class TypeReader:
    """Reads types on request. Records are empty until `finish`, which is what lets them refer to each other."""

    def __init__(self, contract: Contract) -> None:
        self._title = contract.title
        self._opener = Opener(contract)
        self._types: dict[frozenset[Facet], Type | None] = {}
        self._records: dict[frozenset[Facet], Record] = {}
        self._unfilled: list[tuple[Record, Opened]] = []
        self._event_roots: set[str] = set()
        self._nesting = 0
        self._branches = 0

    def claim(self, schema: Schema, path: Path) -> None:
        """Name a schema's members after `path`, whoever uses them."""
        self._opener.open(schema, path)

    def name_shared(self, member: Schema, path: Path) -> None:
        """Name a member that several events share, unless their envelope has."""
        self._opener.settle(member, path)
        if path[0] != ENVELOPE:
            self._event_roots.add(path[0])

    def read_event(self, schema: Schema, path: Path) -> Type:
        self._event_roots.add(path[0])
        return self.read(schema, path) or ANY

    def read(self, schema: Schema, path: Path) -> Type | None:
        """None where no value fits the schema."""
        return self._type(self._opener.open(schema, path), path)

    def finish(self) -> None:
        while self._unfilled:
            self._fill(*self._unfilled.pop())
        drop_unsound_bases(list(self._records.values()))

    def _type(self, opened: Opened, path: Path) -> Type | None:
        key = frozenset(opened.facets)
        if key in self._types:
            return self._types[key]
        if self._nesting >= MAX_NESTING:
            return ANY
        if len(self._types) > MAX_TYPES:
            raise ContractError(
                f"{self._title} needs more than {MAX_TYPES:,} types, at {'.'.join(path[:8])}. "
                "Choose fewer events with --event, or combine fewer unions in one `allOf`."
            )
        self._types[key] = ANY  # what a type that holds itself, with no record between, sees of itself
        source = _source(opened, key)
        path = source.path if source else path
        if not self._nesting:
            self._branches = 0
        self._nesting += 1
        found = self._branch(opened, path) if any(f.branches for f in opened.facets) else self._plain(opened, path)
        self._nesting -= 1
        if found and source and source.is_definition:
            found = _aliased(found, source)
        self._types[key] = found
        return found

    def _branch(self, opened: Opened, path: Path) -> Type | None:
        """One type for each branch of the first union, each with all that stands beside the union."""
        chosen, *others = (facet for facet in opened.facets if facet.branches)
        if others and math.prod(len(facet.branches) for facet in (chosen, *others)) > MAX_COMBINATIONS:
            opened = opened.without(others)
        self._branches += len(chosen.branches)
        if self._branches > MAX_BRANCHES:
            raise ContractError(
                f"{self._title}: the unions at {'.'.join(path[:4])} have more than {MAX_BRANCHES:,} branches "
                "between them. Nest fewer `oneOf` and `anyOf`, or leave the event out with --event."
            )
        rest = opened.without([chosen])
        labels = branch_labels(chosen.branches, self._opener)
        branches = [
            self._opener.open(branch, (*chosen.path, *label)).without([chosen])
            for branch, label in zip(chosen.branches, labels, strict=True)
        ]
        if all(f.keywords.keys() == {"required"} for branch in branches for f in branch.facets):
            return self._type(rest, path)  # a rule about which members go together, not a choice of types
        types = []
        for branch, label in zip(branches, labels, strict=True):
            if found := self._type(rest + branch, (*path, *label)):
                types.append(found)
        return union(types, path)

    def _values(self, flat: Flat, key: str) -> list[Any] | None:
        return allowed_values(self._opener.preview(flat.get("properties", {}).get(key, True)))

    def _plain(self, opened: Opened, path: Path) -> Type | None:
        flat = self._opener.merge(opened.facets)
        if is_never(flat):
            return None
        if (values := allowed_values(flat)) is not None:
            kinds = list(dict.fromkeys(map(type_of, values)))
        else:
            kinds = kinds_of(flat)
        mixed = len(set(kinds) - {"null"}) > 1
        types: list[Type] = []
        for kind in kinds:
            if kind == "object":
                types.append(self._object(opened, flat, (*path, "Object") if mixed else path, mixed))
            elif kind == "array":
                types.append(self._array(flat, path))
            else:
                types.append(_scalar(cast(Kind, kind), flat, values or [], path))
        return types[0] if len(types) == 1 else union(types, path)

    def _array(self, flat: Flat, path: Path) -> Type:
        listed = flat.get("prefixItems", ())
        rest = self.read(flat.get("items", True), (*path, "Item"))
        if listed and rest == ANY and flat.get("maxItems") != len(listed) and all(one == listed[0] for one in listed):
            # Tools that infer a schema from an example write a list's items this way.
            return ArrayOf(self.read(listed[0], (*path, "Item")) or ANY)
        prefix = [self.read(item, (*path, f"Item{at}")) or ANY for at, item in enumerate(listed)]
        if prefix and (rest in (None, ANY) or flat.get("maxItems") == len(prefix)):
            return TupleOf(tuple(prefix))
        return ArrayOf(union([*prefix, rest or ANY], (*path, "Item")) or ANY if prefix else rest or ANY)

    def _object(self, opened: Opened, flat: Flat, path: Path, mixed: bool) -> Type:
        if not flat.get("properties") and not flat.get("required") and "if" not in flat:
            return MapOf(self._extra(flat, path) or ANY)
        key = _object_facets(opened.facets)
        if key not in self._records:
            source = next((s for s in opened.sources if _is_plain(s) and _object_facets(s.facets) == key), None)
            path = source.path if source and not mixed else path
            self._records[key] = Record(path, source.description if source else opened.description)
            self._unfilled.append((self._records[key], opened))
        return self._records[key]

    def _extra(self, flat: Flat, path: Path) -> Type | None:
        schemas = list(flat.get("patternProperties", {}).values())
        schemas += [flat[key] for key in ("additionalProperties", "unevaluatedProperties") if key in flat][:1]
        types = (self.read(schema, (*path, "Value")) for schema in schemas)
        return union(filter(None, types), (*path, "Value"))

    def _fill(self, record: Record, opened: Opened) -> None:
        opened, possible = self._settle_conditions(opened)
        flat = self._opener.merge(opened.facets)
        required = dict.fromkeys(flat.get("required", ()))
        fields = {}
        for key in flat.get("properties", {}) | required:
            if found := self._field(record, key, property_schema(flat, key), key in required):
                fields[key] = found
        declared = set(fields)
        for facet in possible:
            for key, schema in facet.keywords.get("properties", {}).items():
                if key not in declared and (found := self._field(record, key, schema, False)):
                    known = fields.get(key, found)
                    either = union([known.type, found.type], (*record.path, pascal(key))) or ANY
                    fields[key] = replace(known, type=either, schemas=(*known.schemas, schema))
        record.fields = tuple(fields.values())
        record.extra = self._extra(flat, record.path)
        record.base = self._base(record, opened)

    def _field(self, record: Record, key: str, schema: Schema, required: bool) -> Field | None:
        path = (*record.path, pascal(key))
        opened = self._opener.open(schema, path)
        found = self._type(opened, path)
        return Field(key, found, required, opened.description, opened.deprecated, (schema,)) if found else None

    def _settle_conditions(self, opened: Opened) -> tuple[Opened, list[Facet]]:
        """Apply each `if` that the object's constants decide. Also returns what may apply, or may not."""
        possible: list[Facet] = []
        seen: set[Facet] = set()
        while waiting := [f for f in (*opened.facets, *possible) if "if" in f.keywords and f not in seen]:
            flat = self._opener.merge(opened.facets)
            for facet in waiting:
                seen.add(facet)
                schema = facet.schema
                holds = self._holds(schema["if"], flat) if "if" in schema and facet in opened.facets else None
                if holds is not None:
                    opened += self._opener.open(schema.get("then" if holds else "else", True), facet.path)
                open_questions = [schema[key] for key in ("then", "else") if key in schema and holds is None]
                for branch in (*open_questions, *schema.get("dependentSchemas", {}).values()):
                    possible += self._opener.open(branch, facet.path).facets
        return opened, possible

    def _holds(self, condition: Schema, flat: Flat) -> bool | None:
        test = self._opener.preview(condition)
        certain = test.keys() <= {"properties", "required", "type"}
        certain &= set(test.get("required", ())) <= {*flat.get("required", ()), *test.get("properties", ())}
        for key in test.get("properties", ()):
            wanted, held = self._values(test, key), self._values(flat, key)
            if not wanted or not held:
                certain = False
                continue
            fitting = [any(same_value(value, other) for other in wanted) for value in held]
            if not any(fitting):
                return False
            certain &= all(fitting)
        return certain or None

    def _base(self, record: Record, opened: Opened) -> Record | None:
        """The largest named object that this one is made from."""
        facets = _object_facets(opened.facets)
        wider = [s for s in opened.sources if _is_plain(s) and frozenset() < _object_facets(s.facets) < facets]
        for source in sorted(wider, key=lambda source: -len(_object_facets(source.facets))):
            # What one event or object adds in passing is no type of its own.
            if not source.is_definition and (source.path == record.path or source.path[0] in self._event_roots):
                continue
            base, _ = without_null(self.read(source.schema, source.path) or ANY)
            if isinstance(base, Record) and base is not record:
                return base
        return None


def _source(opened: Opened, facets: frozenset[Facet]) -> Source | None:
    return next((source for source in opened.sources if frozenset(source.facets) == facets), None)


def _is_plain(source: Source) -> bool:
    return not any(facet.branches for facet in source.facets)


def _object_facets(facets: Sequence[Facet]) -> frozenset[Facet]:
    return frozenset(facet for facet in facets if facet.shapes_object)


def _scalar(kind: Kind, flat: Flat, values: list[Any], path: Path) -> Scalar:
    if kind in ("any", "null"):
        return Scalar(kind)
    listed = tuple(dict.fromkeys(int(v) if kind == "integer" else v for v in values if type_of(v) == kind))
    if kind == "number" or (kind == "boolean" and len(listed) > 1):
        listed = ()
    unsigned = kind == "integer" and 2**63 < flat.get("maximum", 0) <= 2**64
    return Scalar(kind, listed, "uint64" if unsigned else flat.get("format"), path)


def _aliased(type_: Type, source: Source) -> Type:
    """A definition's type under its name, where spelling it out at each use would be long."""
    inner, nullable = without_null(type_)
    if not isinstance(inner, Union | TupleOf) and not (isinstance(inner, Scalar) and len(inner.values) > 1):
        return type_
    alias = Alias(source.path, inner, source.description)
    return Union((alias, NULL), source.path) if nullable else alias
