"""A contract: a schema's events, and the profile that says how they travel."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from hookwright.contract.location import Headers
from hookwright.contract.profile import EventFields, Profile
from hookwright.contract.validation import Fault, find_faults
from hookwright.errors import ContractError
from hookwright.text import suggestion

Schema = dict[str, Any] | bool
ANY_TYPE = "*"


def matches(pattern: str, name: str) -> bool:
    """Whether an event's name fits a name, a type that has subtypes (`issues`), or a pattern (`dns.*`)."""
    return pattern == name or fnmatchcase(name, pattern) or name.startswith(pattern + ".")


@dataclass(frozen=True, slots=True)
class Event:
    type: str  # ANY_TYPE where the schema leaves the type a free string
    subtype: str | None
    schema: Schema  # draft 2020-12; every $ref is "#/$defs/NAME", found in Contract.definitions
    description: str = ""

    @property
    def name(self) -> str:
        return f"{self.type}.{self.subtype}" if self.subtype else self.type


@dataclass
class Contract:
    name: str  # a short slug, fit for a file name or a URL path
    title: str
    version: str  # the schema's own version, else a digest of its content
    description: str
    profile: Profile | None
    fields: EventFields  # the profile's, with the type's location inferred where it names none
    events: tuple[Event, ...]  # empty where there is a profile and no schema
    root: Schema  # the whole schema, in the same form as an event's
    definitions: dict[str, Schema]

    def require_profile(self) -> Profile:
        if self.profile is None:
            raise ContractError(
                f"{self.title} does not say how it is signed. Add an 'x-webhook' block to the schema, "
                "or pass --profile (`hookwright profiles` lists them)."
            )
        return self.profile

    def resolve(self, ref: str) -> Schema:
        return self.definitions[ref.removeprefix("#/$defs/")]

    def name_of(self, payload: Any, headers: Headers | None = None) -> str | None:
        """The event name that a payload or its headers declare, known to this contract or not."""
        return self.fields.read_name(headers or {}, payload)

    def find(self, name: str | None) -> Event | None:
        by_name = {event.name: event for event in self.events}
        return by_name.get(name or "") or by_name.get(ANY_TYPE)

    def event(self, name: str) -> Event:
        if event := self.find(name):
            return event
        raise ContractError(f"{self.title} has no event {name!r}.{suggestion(name, (e.name for e in self.events))}")

    def select(self, patterns: Iterable[str]) -> tuple[Event, ...]:
        """The events that fit any pattern; all of them if there is no pattern. A pattern that fits none is an error."""
        patterns = list(patterns)
        names = [event.name for event in self.events]
        if not patterns or not names or ANY_TYPE in names:
            return self.events
        for pattern in patterns:
            if not any(matches(pattern, name) for name in names):
                raise ContractError(f"no event of {self.title} matches {pattern!r}.{suggestion(pattern, names)}")
        return tuple(event for event in self.events if any(matches(pattern, event.name) for pattern in patterns))

    def validate(self, payload: Any, name: str | None = None, *, formats: bool = True) -> list[Fault]:
        """Every way in which a payload breaks the schema. `name` is for a type that travels in a header."""
        event = self.find(name or self.name_of(payload))
        schema = {"allOf": [event.schema if event else self.root], "$defs": self.definitions}
        return find_faults(schema, payload, formats=formats)
