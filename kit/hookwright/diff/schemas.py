"""Comparing two schemas, one level at a time. The question is always whether the old allows all that the new does."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from random import Random
from typing import Any

from hookwright.contract.algebra import Algebra, identity
from hookwright.contract.merge import (
    UNEVALUATED,
    Flat,
    Schema,
    allowed_values,
    intersect,
    is_never,
    item_schema,
    parts,
    property_schema,
    same_value,
    values_without,
)
from hookwright.contract.patterns import from_pattern
from hookwright.contract.walk import references
from hookwright.diff.changes import show, transition
from hookwright.diff.forms import Marks, describe, forms_of, kind_words, kinds_of, likeness, marks_of

_SCALAR = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("pattern", "format", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties"),
)
_RULES = (
    *(("not",), ("if", "then", "else"), ("contains", "minContains", "maxContains"), ("propertyNames",)),
    *(("dependentRequired",), ("dependentSchemas",), ("oneOf",), ("anyOf",)),
)
_NAMING = ("properties", "patternProperties")
OTHER_NAME = "another_field"


@dataclass(frozen=True, slots=True)
class Step:
    """From a value to one inside it, or, with no key, to one of the forms that it can take."""

    key: str | int | None
    old: Schema
    new: Schema
    any_key: bool = False


@dataclass(frozen=True, slots=True)
class Finding:
    message: str
    refused: Schema | None = None  # a part of the old schema that some new values break; None if the change is safe
    certain: bool = False  # it breaks receivers even if no payload is found to show it
    key: str | None = None  # the property that it is about
    hint: Schema = True  # narrows the search for such a value
    unchecked: bool = False  # validators take no notice of the rule, so no proof can clear it


@dataclass(slots=True)
class Level:
    findings: list[Finding] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    subtle: bool = False  # its parts can each be safe while the whole is not
    dropped: bool = False  # an optional field is no longer listed, which no proof would call safe


class Comparison:
    def __init__(self, old: Algebra, new: Algebra) -> None:
        self.old, self.new = old, new
        self._levels: dict[Any, tuple[Schema, Schema, Level]] = {}
        self._changed = _changed_definitions(old, new)

    def same(self, old: Schema, new: Schema) -> bool:
        return same_value(old, new) and self._changed.isdisjoint(references(old))

    def level(self, old: Schema, new: Schema) -> Level:
        key = identity(old), identity(new)
        if key not in self._levels:
            level = Level()
            if not self.same(old, new):
                self._compare(self.old.flat(old), self.new.flat(new), level)
            self._levels[key] = old, new, level
        return self._levels[key][2]

    def _compare(self, old: Flat, new: Flat, level: Level) -> None:
        if is_never(old) or is_never(new):
            if not is_never(new):
                level.findings.append(Finding("a value is now allowed where none was", False))
            elif not is_never(old):
                level.findings.append(Finding("no value is allowed any more"))
            return
        level.subtle = any(key in old or key in new for key in (*UNEVALUATED, "patternProperties", "allOf"))
        if any(key in side for side in (old, new) for key in ("oneOf", "anyOf")):
            self._compare_forms(forms_of(self.old, old), forms_of(self.new, new), level)
            return
        level.findings += _compare_kinds(old, new)
        level.findings += _compare_values(old, new, self.new)
        level.findings += self._compare_rules(old, new)
        shared = kinds_of(old) & kinds_of(new) if allowed_values(new) is None else set()
        if "object" in shared:
            self._compare_members(old, new, level)
        elif any(isinstance(value, dict | list) for value in allowed_values(new) or ()):
            level.subtle = True
        if "array" in shared:
            size = max(len(side.get("prefixItems", ())) for side in (old, new))
            level.steps += [
                Step(at, item_schema(old, at), item_schema(new, at), any_key=at == size)
                for at in range(int(min(size + 1, new.get("maxItems", size + 1))))
            ]

    def _compare_forms(self, old: list[Schema], new: list[Schema], level: Level) -> None:
        """Pair each new branch of a union with the old one that is most like it."""
        level.subtle = True
        unused = dict(enumerate(old))
        marks = [marks_of(self.old, form) for form in old]
        labelled: dict[Hashable, list[int]] = {}
        for at, other in enumerate(marks):
            labelled.setdefault(other.label, []).append(at)
        for form in new:
            own = marks_of(self.new, form)
            namesakes = labelled.get(own.label, []) if own.label else []
            if scores := _scores(own, marks, namesakes) or _scores(own, marks, range(len(old))):
                top = max(scores.values())
                tied = (at for at, score in scores.items() if score == top)
                best = max(tied, key=lambda at: (self.same(old[at], form), at in unused))
                unused.pop(best, None)
                level.steps.append(Step(None, old[best], form))
            else:
                message = f"may now be {describe(own)}"
                level.findings.append(Finding(message, {"anyOf": old} if old else False, hint=form))
        level.findings += [Finding(f"is no longer {describe(marks[at])}") for at in unused]

    def _compare_rules(self, old: Flat, new: Flat) -> Iterator[Finding]:
        scalars = {key: new[key] for key in ("type", "enum", "const", *_SCALAR) if key in new}
        for group in (*((key,) for key in _SCALAR), *_RULES):
            before, after = (_uses(side, group) for side in (old, new))
            lost = [rule for rule in before if not any(self.same(rule, other) for other in after)]
            gained = [rule for rule in after if not any(self.same(other, rule) for other in before)]
            if not lost and not gained:
                continue
            name, simple = group[0], group[0] in _SCALAR
            if simple:
                message = transition(name, *(rules[0][name] if rules else None for rules in (lost, gained)))
            else:
                message = f"the `{name}` rule was {'changed' if lost and gained else 'removed' if lost else 'added'}"
            rule = intersect(*lost)
            if name == "format" and lost and not _is_checked(self.old, lost[0]) and allowed_values(new) is None:
                # No validator refuses it, but classes generated for int32 cannot hold an int64.
                widened = (lost[0][name], gained and gained[0][name]) in (("int32", "int64"), ("float", "double"))
                yield Finding(message, rule, certain=True, unchecked=True) if widened else Finding(message)
            elif not lost or self.old.covers(rule, self.new, scalars) or self.old.covers(rule, self.new, new):
                yield Finding(message)
            else:
                yield Finding(message, rule, certain=simple and name != "pattern")

    def _compare_members(self, old: Flat, new: Flat, level: Level) -> None:
        before, after = old.get("properties", {}), new.get("properties", {})
        was_required, required = (dict.fromkeys(side.get("required", ())) for side in (old, new))
        for name in before | was_required | after | required:
            was, now = property_schema(old, name), property_schema(new, name)
            listed = name in after or name in required
            if name in was_required and name not in required:
                message = "was required, and is now optional" if listed else "a required field was removed"
                hint: Schema = {"properties": {name: False}}
                level.findings.append(Finding(message, {"required": [name]}, True, name, hint))
            elif name not in before and name not in was_required:
                if was is False and now is not False:
                    message, hint = "a field was added to an object that allowed no others", {"required": [name]}
                    level.findings.append(Finding(message, {"properties": {name: False}}, True, name, hint))
                    continue
                level.findings.append(Finding("a field was added", key=name))
                if was is True:
                    continue
            elif not listed:
                level.findings.append(Finding("an optional field was removed", key=name))
            elif name in required and name not in was_required:
                level.findings.append(Finding("was optional, and is now required", key=name))
            if listed or (now is not True and now is not False):
                level.steps.append(Step(name, was, now))
            else:
                level.dropped = True
        self._compare_other_members(old, new, level)

    def _compare_other_members(self, old: Flat, new: Flat, level: Level) -> None:
        was, now = old.get("additionalProperties", True), new.get("additionalProperties", True)
        if was is False and now is not False:
            closed = {key: dict.fromkeys(old.get(key, {}) | new.get(key, {}), True) for key in _NAMING}
            refused, hint = closed | {"additionalProperties": False}, {"required": [OTHER_NAME]}
            level.findings.append(Finding("fields that are not listed are now allowed", refused, True, hint=hint))
        elif now is False and was is not False:
            level.findings.append(Finding("fields that are not listed are no longer allowed"))
        else:
            level.steps.append(Step(OTHER_NAME, was, now, any_key=True))
        before, after = old.get("patternProperties", {}), new.get("patternProperties", {})
        for name in filter(None, (from_pattern(pattern, 4, Random(0)) for pattern in before | after)):
            level.steps.append(Step(name, property_schema(old, name), property_schema(new, name), any_key=True))
        if before.keys() != after.keys():
            refused = {key: old[key] for key in (*_NAMING, "additionalProperties") if key in old}
            refused["properties"] = dict.fromkeys(old.get("properties", {}) | new.get("properties", {}), True)
            safe = self.old.covers(refused, self.new, new)
            level.findings.append(Finding("`patternProperties` changed", None if safe else refused))


def _scores(own: Marks, marks: list[Marks], candidates: Iterable[int]) -> dict[int, float]:
    return {at: score for at in candidates if (score := likeness(marks[at], own)) > 0}


def _changed_definitions(old: Algebra, new: Algebra) -> set[str]:
    """The old definitions that differ, or that lead to one that does."""
    users: dict[str, list[str]] = {}
    for name, schema in old.definitions.items():
        for used in set(references(schema)):
            users.setdefault(used, []).append(name)
    pending = [name for name, schema in old.definitions.items() if not same_value(schema, new.definitions.get(name))]
    changed: set[str] = set()
    while pending:
        if (name := pending.pop()) not in changed:
            changed.add(name)
            pending += users.get(name, ())
    return changed


def _compare_kinds(old: Flat, new: Flat) -> Iterator[Finding]:
    was, now = kinds_of(old), kinds_of(new)
    if was == now or (allowed_values(old) is not None and allowed_values(new) is not None):
        return
    verb = "narrowed" if now < was else "widened" if now > was else "changed"
    message = f"the type {verb} from {kind_words(was)} to {kind_words(now)}"
    yield (
        Finding(message)
        if now < was
        else Finding(message, {"type": sorted(was)}, True, hint={"type": sorted(now - was)})
    )


def _compare_values(old: Flat, new: Flat, algebra: Algebra) -> Iterator[Finding]:
    was, now = allowed_values(old), allowed_values(new)
    if was is None:
        if now is not None:
            yield Finding(f"is now limited to {_some(now)}")
    elif now is None:
        covered = Algebra({}).covers({"enum": was}, algebra, new)
        yield Finding(f"is no longer limited to {_some(was)}", None if covered else {"enum": was}, True)
    else:
        if added := values_without(now, was):
            yield Finding(f"may now be {_some(added)}", {"enum": was}, True, hint={"enum": added})
        if removed := values_without(was, now):
            yield Finding(f"is no longer {_some(removed)}")


def _some(values: list[Any]) -> str:
    return " or ".join(map(show, values[:5])) + (f" or {len(values) - 5} more" if len(values) > 5 else "")


def _uses(flat: Flat, group: tuple[str, ...]) -> list[Flat]:
    return [{key: part[key] for key in group if key in part} for part in parts(flat) if group[0] in part]


def _is_checked(algebra: Algebra, rule: Flat) -> bool:
    return not algebra.fits(rule, "{ \\ (")
