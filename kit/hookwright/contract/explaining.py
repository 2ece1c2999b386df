"""From a validator's errors to the faults that a person should see: under a union, only the closest branch's."""

import json
from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from typing import Any, NamedTuple

from hookwright.contract import pointer
from hookwright.contract.faults import Fault
from hookwright.contract.formats import EXAMPLES
from hookwright.contract.walk import HOLDS_LIST, HOLDS_MAP, HOLDS_ONE, UNIONS, Definitions, Schema, Steps, ref_name
from hookwright.text import counted, printable, shorten, suggestion

_MAX_LISTED = 8
_BOUNDS = {
    "minimum": "at least",
    "maximum": "at most",
    "exclusiveMinimum": "more than",
    "exclusiveMaximum": "less than",
    "multipleOf": "a multiple of",
}
_UNITS = {"Length": ("character", None), "Items": ("item", None), "Properties": ("property", "properties")}


class _Miss(NamedTuple):
    steps: Steps
    keyword: str
    value: Any
    detail: Any  # what the keyword asked for
    schema: dict[str, Any]  # the schema that holds the keyword


def veiled(schema: Schema) -> Schema:
    """The same schema with each union under an `if`, where a validator gives a verdict and no reasons.

    Reasons for every branch of a recursive union multiply with each level of the value. `Explainer` opens these
    unions itself, once for each place. Unlike a double `not`, an `if` still tells `unevaluated…` what it has seen.
    """
    if isinstance(schema, bool):
        return schema
    result = dict(schema)
    for keyword, value in schema.items():
        if keyword in HOLDS_MAP:
            result[keyword] = {name: veiled(part) for name, part in value.items()}
        elif keyword in HOLDS_LIST:
            result[keyword] = [veiled(part) for part in value]
        elif keyword in HOLDS_ONE and keyword != "not":
            result[keyword] = veiled(value)
    if unions := [{"if": {union: result.pop(union)}, "else": False} for union in UNIONS if union in result]:
        result["allOf"] = [*result.get("allOf", ()), *unions]
    return result


class Explainer:
    """Explains one value. `errors` gives a validator's errors for a schema and a value."""

    def __init__(self, errors: Callable[[Schema, Any], Iterable[Any]], definitions: Definitions) -> None:
        self._errors = errors
        self._definitions = definitions
        self._judged: dict[tuple[int, Steps], list[_Miss]] = {}

    def explain(self, schema: Schema, value: Any) -> list[Fault]:
        misses = self._judge(schema, value, ())
        # Once a value has the wrong type, whatever else is said of it is noise.
        mistyped = {miss.steps: miss for miss in misses if miss.keyword == "type"}
        flawed = {
            miss.steps[:n]
            for miss in misses
            for n in range(len(miss.steps) + (-1 if miss.keyword == "unevaluated" else 1))
        }
        return list(
            dict.fromkeys(
                _fault(miss)
                for miss in misses
                if mistyped.get(miss.steps, miss) is miss
                # A subschema that fails evaluates nothing, which makes all its properties look unknown.
                and not (miss.keyword == "unevaluated" and miss.steps[:-1] in flawed)
            )
        )

    def _judge(self, schema: Schema, value: Any, base: Steps) -> list[_Miss]:
        key = id(schema), base
        if key not in self._judged:
            self._judged[key] = self._misses(self._errors(schema, value), schema, base)
        return self._judged[key]

    def _misses(self, errors: Iterable[Any], top: Schema, base: Steps) -> list[_Miss]:
        return [miss for error in errors for miss in self._unfold(error, top, base)]

    def _unfold(self, error: Any, top: Schema, base: Steps) -> Iterator[_Miss]:
        kind, steps, value = error.kind, (*base, *error.instance_path), error.instance
        keyword, schema = kind.name, self._holder(top, error.evaluation_path)
        branches = None
        if keyword in UNIONS:
            branches = [self._misses(branch, top, base) for branch in kind.context]
        elif schema.keys() == {"if", "else"} and schema["else"] is False and isinstance(inner := schema["if"], dict):
            for union in UNIONS:
                if inner.keys() == {union}:
                    keyword, schema = union, inner
                    branches = [self._judge(branch, value, steps) for branch in inner[union]]
        if branches:
            if all(branches):
                yield from _closest(branches, steps)
            else:
                fits = [_name(schema.get(keyword), at) for at, misses in enumerate(branches) if not misses]
                yield _Miss(steps, keyword, value, fits, schema)
        elif keyword in ("additionalProperties", "unevaluatedProperties"):
            keyword = keyword if keyword == "additionalProperties" else "unevaluated"
            yield from (_Miss((*steps, name), keyword, value[name], value, schema) for name in kind.unexpected)
        elif keyword == "propertyNames":
            for miss in self._unfold(kind.error, top, base):
                yield _Miss((*steps, miss.value), keyword, miss.value, _expected(miss), schema)
        elif keyword in ("const", "enum"):
            yield _Miss(steps, keyword, value, [kind.expected_value] if keyword == "const" else kind.options, schema)
        elif keyword == "type":
            yield _Miss(steps, keyword, value, kind.types, schema)
        else:
            yield _Miss(steps, keyword, value, next(iter(kind.as_dict().values()), None), schema)

    def _holder(self, top: Schema, path: list[str | int]) -> dict[str, Any]:
        """The schema that holds the keyword at the end of a validator's path."""
        part: Any = {"allOf": [top]}
        for step in path[:-1]:
            try:
                part = part[int(step)] if isinstance(part, list) else part[str(step)]
            except (LookupError, TypeError, ValueError):
                return {}
            if step == "$ref" and isinstance(part, str):
                part = self._definitions[ref_name(part)]
        return part if isinstance(part, dict) else {}


def _name(branches: Any, at: int) -> str:
    branch = branches[at] if branches else None
    return ref_name(branch["$ref"]) if isinstance(branch, dict) and "$ref" in branch else f"number {at + 1}"


def _closest(branches: list[list[_Miss]], steps: Steps) -> list[_Miss]:
    """The faults of the branch that the value was most likely meant to fit."""
    depth = len(steps)

    def distance(misses: list[_Miss]) -> tuple[int, ...]:
        own = [miss for miss in misses if len(miss.steps) == depth]
        wrong_kind = any(miss.keyword in ("type", "falseSchema") for miss in own)
        tags = [miss for miss in misses if miss.keyword in ("const", "enum") and len(miss.steps) == depth + 1]
        wrong_tag = any(len(miss.detail) == 1 or miss.steps in contested for miss in tags)
        shape = sum(
            len(miss.steps) - (miss.keyword in ("additionalProperties", "unevaluated")) == depth for miss in misses
        )
        return wrong_kind, wrong_tag, shape, len(misses), -max(len(miss.steps) for miss in misses)

    # A tag is a property whose listed values differ between branches.
    listed: dict[Steps, set[str]] = {}
    for misses in branches:
        for miss in misses:
            if miss.keyword in ("const", "enum") and len(miss.steps) == depth + 1:
                listed.setdefault(miss.steps, set()).add(repr(miss.detail))
    contested = {at for at, lists in listed.items() if len(lists) > 1}
    ranked = sorted(branches, key=distance)
    if distance(ranked[0])[0]:
        kinds = [
            kind for misses in branches for m in misses if m.keyword == "type" and m.steps == steps for kind in m.detail
        ]
        first = next((m for misses in ranked for m in misses if m.keyword == "type" and m.steps == steps), None)
        return [first._replace(detail=kinds)] if first else ranked[0]
    rivals = [misses for misses in ranked if not distance(misses)[0]]
    misses = [_widened(miss, rivals) for miss in ranked[0]]
    # A tag that no branch takes is the whole story: there is no telling which branch's other faults would apply.
    stray = [m for m in misses if m.steps in contested and all(any(o.steps == m.steps for o in r) for r in rivals)]
    return stray or misses


def _widened(miss: _Miss, rivals: list[list[_Miss]]) -> _Miss:
    """Where every branch refuses the same value, say all that they would have taken."""
    if miss.keyword in ("const", "enum"):
        keywords: tuple[str, ...] = ("const", "enum")
    elif miss.keyword == "required" and all(len(misses) == 1 for misses in rivals):
        keywords = ("required",)
    else:
        return miss
    alike = [next((m for m in misses if m.steps == miss.steps and m.keyword in keywords), None) for misses in rivals]
    if len(alike) < 2 or None in alike:
        return miss
    details = [m.detail if isinstance(m.detail, list) else [m.detail] for m in alike if m]
    merged = list({repr(each): each for detail in details for each in detail}.values())
    return miss._replace(detail=merged, keyword="enum" if miss.keyword == "const" and len(merged) > 1 else miss.keyword)


def _fault(miss: _Miss) -> Fault:
    steps, keyword, value, detail, schema = miss
    expected, found, hint = _expected(miss), shown(value), ""
    if keyword == "required":
        names = detail if isinstance(detail, list) else [detail]
        strays = [name for name in value if name not in schema.get("properties", value)]
        near = get_close_matches(names[0], strays, n=1, cutoff=0.75)
        hint = f" Is it misspelt as {near[0]!r}?" if near else ""
        expected, found = f"property {' or '.join(map(shown, names))}", "nothing"
        message = f"missing required {expected}"
    elif keyword in ("additionalProperties", "unevaluated"):
        keyword = "unevaluatedProperties" if keyword == "unevaluated" else keyword
        hint = suggestion(str(steps[-1]), [name for name in schema.get("properties", ()) if name not in detail])
        expected, message = "no such property", f"unknown property {shown(steps[-1])}"
    else:
        if keyword == "type":
            found = found if isinstance(value, dict | list | None) else f"{_kind(value)} {found}"
        elif keyword in ("const", "enum") and isinstance(value, str):
            hint = (
                suggestion(value[:200], [each for each in detail if isinstance(each, str)]) if len(detail) > 1 else ""
            )
        elif keyword == "oneOf":
            found = f"one that fits {_listed(detail, 'and')}"
        elif keyword[3:] in _UNITS:
            found = f"{len(value):,}"
        message = f"expected {expected}, found {found}"
    return Fault(pointer.join(steps), keyword, printable(message + ("." + hint if hint else "")), expected, found)


def _expected(miss: _Miss) -> str:
    keyword, detail = miss.keyword, miss.detail
    if keyword == "type":
        return _listed(sorted(dict.fromkeys(detail), key=lambda kind: kind == "null"))
    if keyword in ("const", "enum"):
        return ("one of " if len(detail) > 2 else "") + _listed([shown(each) for each in detail])
    if keyword == "format":
        return f"format {detail}" + (f' (such as "{EXAMPLES[detail]}")' if detail in EXAMPLES else "")
    if keyword == "pattern":
        return f"text that matches {shorten(detail, 120)}"
    if keyword in _BOUNDS:
        return f"{_BOUNDS[keyword]} {detail}"
    if keyword[:3] in ("min", "max"):
        unit = _UNITS.get(keyword[3:], ("matching item", None))
        return f"{'at least' if keyword[:3] == 'min' else 'at most'} {counted(detail, *unit)}"
    if keyword == "propertyNames":
        return f"a property name with {detail}"
    return {
        "oneOf": "a value that fits exactly one alternative",
        "not": f"a value that does not fit {shorten(json.dumps(detail, default=str))}",
        "contains": "an item that fits 'contains'",
        "uniqueItems": "no repeated items",
        "falseSchema": "nothing here",
        "additionalItems": "no further items",
        "unevaluatedItems": "no further items",
    }.get(keyword, "text that its pattern can be matched against in reasonable time")


def _listed(words: list[str], last: str = "or") -> str:
    if len(words) > _MAX_LISTED:
        words = [*words[: _MAX_LISTED - 1], f"{len(words) - _MAX_LISTED + 1} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else words[0] if words else "nothing"


def _kind(value: Any) -> str:
    return {bool: "boolean", str: "string", int: "integer"}.get(type(value), "number")


def shown(value: Any) -> str:
    """A value as a message shows it: short, and on one line."""
    if isinstance(value, dict):
        return "an object"
    if isinstance(value, list | tuple):
        return f"an array of {counted(len(value), 'item')}"
    if isinstance(value, str):
        return printable(json.dumps(shorten(value, 60), ensure_ascii=False))
    return shorten(json.dumps(value, default=float), 60)
