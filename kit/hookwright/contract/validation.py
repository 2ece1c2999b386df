"""Judging a value by a schema. This is the only module that calls jsonschema-rs."""

import re
from collections.abc import Callable
from functools import cache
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

    def is_valid(self, schema: Schema, value: Any, *, formats: bool = True) -> bool:
        try:
            return self._validator(schema, formats).is_valid(value)
        except ValueError:
            return not self.faults(schema, value, formats=formats)

    def faults(self, schema: Schema, value: Any, *, formats: bool = True) -> list[Fault]:
        from hookwright.contract.explaining import Explainer

        validator = self._validator(schema, formats)
        try:
            return Explainer(schema, self.definitions).explain(validator.iter_errors(value))
        except (ValueError, RecursionError) as error:
            return [Fault("", "json", f"cannot be judged: {shorten(str(error))}")]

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
                if name not in self._references:
                    self._references[name] = references(needed[name])
                pending += self._references[name]
        return needed


def find_faults(schema: dict[str, Any], value: Any, *, formats: bool = True) -> list[Fault]:
    """Every way in which a value breaks a self-contained draft 2020-12 schema whose references are "#/$defs/NAME"."""
    own = {key: part for key, part in schema.items() if key not in ("$defs", "$schema")}
    return Checker(schema.get("$defs", {})).faults(own, value, formats=formats)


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
