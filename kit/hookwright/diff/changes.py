"""One difference between two contracts."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from hookwright.text import shorten

Verdict = Literal["breaking", "unknown", "safe"]
VERDICTS: tuple[Verdict, ...] = ("breaking", "unknown", "safe")


@dataclass(frozen=True, slots=True)
class Example:
    """A payload that the new contract allows and the old one refuses."""

    event: str
    payload: Any
    pointer: str  # where in it the change shows
    refusal: str  # what the old contract says


@dataclass(slots=True)
class Change:
    verdict: Verdict
    place: str  # a JSON pointer, with * for any item or member; a profile's key; or "" for a whole event
    message: str
    events: list[str] = field(default_factory=list)  # empty for a change to the protocol
    example: Example | None = None


def show(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False))


def transition(name: str, old: Any, new: Any) -> str:
    """How a setting changed, where None means that it is absent."""
    if old is None:
        return f"{name} {show(new)} was added"
    return f"{name} {show(old)} was removed" if new is None else f"{name} changed from {show(old)} to {show(new)}"
