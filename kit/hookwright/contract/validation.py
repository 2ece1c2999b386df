"""Judging a value by a schema: jsonschema-rs gives the quick verdict, jsonschema explains a refusal."""

from dataclasses import dataclass
from typing import Any

from hookwright.contract import pointer


@dataclass(frozen=True, slots=True)
class Fault:
    pointer: str
    keyword: str
    message: str

    def __str__(self) -> str:
        return f"{self.pointer or '/'}: {self.message}"


def find_faults(schema: dict[str, Any], value: Any, *, formats: bool = True) -> list[Fault]:
    import jsonschema_rs

    errors = jsonschema_rs.Draft202012Validator(schema, validate_formats=formats).iter_errors(value)
    return [Fault(pointer.join(error.instance_path), str(error.schema_path[-1]), error.message) for error in errors]
