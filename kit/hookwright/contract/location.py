"""Where in a request a value travels: a header, an item of a header, or a place in the body."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from hookwright.contract import pointer

Headers = Mapping[str, str]


def header_value(headers: Headers, name: str) -> str | None:
    """A header's value, whatever the letter case of its name."""
    name = name.lower()
    value = headers.get(name)
    if value is not None:
        return value
    for key, value in headers.items():
        if key.lower() == name:
            return value
    return None


@dataclass(frozen=True, slots=True)
class Location:
    header: str | None = None
    body: str | None = None
    split: str | None = None
    prefix: str = ""

    def items(self, value: str) -> list[str]:
        """Our items in a header's value, trimmed and without their prefix. Unknown items are passed over."""
        items = (item.strip(" \t") for item in (value.split(self.split) if self.split else (value,)))
        return [item.removeprefix(self.prefix) for item in items if item.startswith(self.prefix)]

    def read(self, headers: Headers, payload: Any) -> str | None:
        """The first value here as text, or None. In a body only strings and integers count."""
        if self.header:  # `items(...)[0]`, unrolled: every verification comes through here
            text = headers.get(self.header) or header_value(headers, self.header) or ""
            if not self.prefix and not self.split:
                return text.strip(" \t") or None
            for item in text.split(self.split) if self.split else (text,):
                if (item := item.strip(" \t")).startswith(self.prefix):
                    return item.removeprefix(self.prefix) or None
            return None
        value = pointer.get(payload, self.body or "")
        return str(value) or None if type(value) in (str, int) else None

    def write(self, headers: dict[str, str], value: str) -> None:
        """Add an item to this location's header. A place in the body is left to whoever builds the body."""
        if self.header:
            before = headers[self.header] + self.split if self.split and self.header in headers else ""
            headers[self.header] = before + self.prefix + value

    def __str__(self) -> str:
        if not self.header:
            return f"body {self.body}"
        return f"header {self.header}" + (f" ({self.prefix}…)" if self.prefix else "")


def read_first(locations: Iterable[Location], headers: Headers, payload: Any) -> str | None:
    for location in locations:
        if (value := location.read(headers, payload)) is not None:
            return value
    return None
