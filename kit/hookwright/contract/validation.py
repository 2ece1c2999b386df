"""Judging a value by a schema. Every verdict comes from here, and so from jsonschema-rs."""

import re
from collections.abc import Callable
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from hookwright.contract.faults import Fault
from hookwright.contract.walk import Definitions, Schema, references
from hookwright.errors import ContractError
from hookwright.text import shorten

if TYPE_CHECKING:
    from jsonschema_rs import Validator

__all__ = ["Checker", "Fault", "find_faults"]

_MANY = 50  # a schema with more references, such as a union of all events, needs most definitions


class Checker:
    """Judges values by normalised schemas that share definitions. Each is compiled once, when first needed.

    Threads may share one: at worst two of them compile the same schema, and one result is kept.
    """

    def __init__(self, definitions: Definitions) -> None:
        self.definitions = definitions
        self._references: dict[str, list[str]] = {}
        # Keyed by identity, so each entry also holds its schema, to keep that identity taken.
        self._compiled: dict[tuple[int, bool], tuple[Schema, Validator]] = {}
        self._explained: dict[int, tuple[Schema, Checker, Schema]] = {}

    def is_valid(self, schema: Schema, value: Any, *, formats: bool = True) -> bool:
        try:
            return self._validator(schema, formats).is_valid(value)
        except ValueError:
            return not self.faults(schema, value, formats=formats)

    def faults(self, schema: Schema, value: Any, *, formats: bool = True) -> list[Fault]:
        from hookwright.contract.explaining import Explainer

        if id(schema) not in self._explained:
            self._explained.setdefault(id(schema), (schema, *self._for_explaining(schema)))
        _, checker, top = self._explained[id(schema)]
        explainer = Explainer(lambda part, at: checker._validator(part, formats).iter_errors(at), checker.definitions)
        try:
            return explainer.explain(top, value)
        except (ValueError, RecursionError) as error:
            return [Fault("", "json", f"cannot be judged: {shorten(str(error))}")]

    def _for_explaining(self, schema: Schema) -> tuple["Checker", Schema]:
        """A recursive schema is explained in its veiled form."""
        from graphlib import CycleError, TopologicalSorter

        from hookwright.contract.explaining import veiled

        needed = self._needed(schema)
        try:
            TopologicalSorter({name: self._references_of(name) for name in needed}).prepare()
        except CycleError:
            return self._veiled, veiled(schema)
        return self, schema

    @cached_property
    def _veiled(self) -> "Checker":
        from hookwright.contract.explaining import veiled

        return Checker({name: veiled(schema) for name, schema in self.definitions.items()})

    def _references_of(self, name: str) -> list[str]:
        if name not in self._references:
            self._references[name] = references(self.definitions[name])
        return self._references[name]

    @staticmethod
    def can_compile(pattern: str) -> bool:
        try:
            _compile({"pattern": pattern}, formats=False)
        except ContractError:
            return False
        return True

    def _validator(self, schema: Schema, formats: bool) -> "Validator":
        key = id(schema), formats
        if key not in self._compiled:
            document = {"allOf": [schema], "$defs": self._needed(schema)}
            self._compiled.setdefault(key, (schema, _compile(document, formats=formats)))
        return self._compiled[key][1]

    def _needed(self, schema: Schema) -> dict[str, Schema]:
        needed: dict[str, Schema] = {}
        pending = references(schema)
        if len(pending) > _MANY:
            return dict(self.definitions)
        for name in pending:
            if name not in needed:
                needed[name] = self.definitions[name]
                pending += self._references_of(name)
        return needed


def find_faults(schema: dict[str, Any], value: Any, *, formats: bool = True) -> list[Fault]:
    """Every way in which a value breaks a self-contained draft 2020-12 schema whose references are "#/$defs/NAME"."""
    own = {key: part for key, part in schema.items() if key not in ("$defs", "$schema")}
    checker = Checker(schema.get("$defs", {}))
    return [] if checker.is_valid(own, value, formats=formats) else checker.faults(own, value, formats=formats)


def _compile(document: dict[str, Any], *, formats: bool) -> "Validator":
    import jsonschema_rs

    try:
        return jsonschema_rs.Draft202012Validator(
            document, validate_formats=formats, formats=_format_checks() if formats else None, offline=True
        )
    except ValueError as error:
        raise ContractError(f"the schema cannot be used: {shorten(str(error).splitlines()[0], 200)}.") from None


@cache
def _format_checks() -> dict[str, Callable[[str], bool]]:
    from hookwright.contract.formats import FORMATS

    def check(pattern: str) -> Callable[[str], bool]:
        compiled = None  # on first use: compiling them all would double a short run

        def fits(text: str) -> bool:
            nonlocal compiled
            compiled = compiled or re.compile(pattern)
            return compiled.fullmatch(text) is not None

        return fits

    return {name: check(pattern) for name, pattern in FORMATS.items()}
