"""What the three class generators share in writing source files."""

import re
import textwrap
from dataclasses import dataclass

from hookwright.contract import ANY_TYPE, Contract, Location, pointer
from hookwright.text import printable
from hookwright_generators.model.types import Model


def origin(contract: Contract) -> str:
    """One line that names the contract and its version."""
    return printable(" ".join(f"{contract.title}, version {contract.version}".split()))


def comment_lines(text: str, width: int) -> list[str]:
    """A description as wrapped lines of printable characters. Each language still escapes its own delimiters."""
    lines = []
    for line in text.strip().splitlines():
        line = printable(" ".join(line.split()))
        if len(line) > width:
            lines += textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)
        elif line or (lines and lines[-1]):
            lines.append(line)
    return lines


@dataclass(frozen=True, slots=True)
class Lookup:
    """How generated code finds an event's name, and what it reads to check a signature."""

    type: tuple[Location, ...]
    subtype: tuple[Location, ...]
    fallback: str | None  # the event that stands for every name that is not listed
    signed_id: Location | None
    signed_time: Location | None
    signed_pieces: tuple[str, ...]  # "{id}", "{timestamp}", "{body}" and the text between them

    @property
    def type_header(self) -> Location | None:
        return next((at for at in self.type if at.header), None)

    @property
    def subtype_header(self) -> Location | None:
        return next((at for at in self.subtype if at.header), None)

    @property
    def signs_body_value(self) -> bool:
        return any(at and at.body for at in (self.signed_id, self.signed_time))

    @property
    def type_sources(self) -> list[list[str] | None]:
        """Where to look, in order: the steps of a place in the body, or None for the caller's `event_type`."""
        places = [at.body for at in self.type] + [None]
        return [pointer.split(place) if place else None for place in dict.fromkeys(places)]

    @property
    def subtype_sources(self) -> list[list[str]]:
        return [pointer.split(at.body) for at in self.subtype if at.body]


def lookup(contract: Contract, model: Model) -> Lookup:
    names = [event.name for event in model.events]
    only = names[0] if len(contract.events) == 1 and not contract.fields.type else None
    profile = contract.profile
    pieces = re.split(r"(\{\w+\})", profile.signature.signs) if profile else []
    return Lookup(
        contract.fields.type,
        contract.fields.subtype,
        ANY_TYPE if ANY_TYPE in names else only,
        profile.event.id[0] if profile and "{id}" in profile.signature.signs else None,
        profile.timestamp.at if profile and profile.timestamp else None,
        tuple(piece for piece in pieces if piece and (piece != "{timestamp}" or (profile and profile.timestamp))),
    )
