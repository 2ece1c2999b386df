"""What a handler is given, and what the sender is told."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from hookwright.contract import Fault


@dataclass(frozen=True, slots=True)
class ReceivedEvent:
    id: str  # the sender's id, else the body's SHA-256
    name: str | None  # the type, then a dot and the subtype where there is one
    payload: Any  # None where the body is not JSON
    faults: list[Fault]  # how the payload breaks the schema
    body: bytes
    headers: dict[str, str]  # names in lower case


class Answer(NamedTuple):
    """An HTTP answer, in the order that a Flask view may return."""

    body: bytes
    status: int
    headers: dict[str, str]


def answer(status: int, text: str, headers: dict[str, str] | None = None) -> Answer:
    plain = {"Content-Type": "text/plain; charset=utf-8", "X-Content-Type-Options": "nosniff"}
    return Answer(text.encode(errors="replace"), status, plain | (headers or {}))
