"""Recordings: JSON Lines, one request a line, with its headers and exact body bytes."""

import base64
import json
import re
from dataclasses import dataclass
from typing import Any

from hookwright.errors import HookwrightError
from hookwright.files import decode, parse_body, parse_json

_LOGIN = re.compile(r"cookie:|proxy-authorization:|authorization: *(basic|bearer) ", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Recorded:
    headers: dict[str, str]
    body: bytes
    received: float | None = None  # Unix seconds

    def to_line(self) -> str:
        """One line of a recording. Logins and cookies are left out: recordings get shared."""
        headers = {name: value for name, value in self.headers.items() if not _LOGIN.match(f"{name}: {value}")}
        body = base64.b64encode(self.body).decode()
        return json.dumps({"received": self.received, "headers": headers, "body_b64": body}) + "\n"


def is_recorded(value: Any) -> bool:
    """Whether a parsed line is a recorded request rather than a payload."""
    return isinstance(value, dict) and "body_b64" in value and "headers" in value


def to_recorded(value: Any, place: str) -> Recorded:
    if not is_recorded(value):
        raise HookwrightError(f"{place}: not a recorded request: it needs 'headers' and 'body_b64'.")
    headers, received = value["headers"], value.get("received")
    if not isinstance(headers, dict) or not all(isinstance(text, str) for text in headers.values()):
        raise HookwrightError(f"{place}: 'headers' must map names to strings.")
    if not isinstance(received, int | float | None):
        raise HookwrightError(f"{place}: 'received' must be a time in Unix seconds.")
    try:
        return Recorded(headers, base64.b64decode(value["body_b64"], validate=True), received)
    except (ValueError, TypeError):
        raise HookwrightError(f"{place}: 'body_b64' is not base64.") from None


def looks_recorded(data: bytes) -> bool:
    """Whether a file's first line is a recorded request."""
    text = data.decode(json.detect_encoding(data), "replace")
    return is_recorded(parse_body(text.lstrip().partition("\n")[0].encode(errors="replace")))


def parse_recording(data: bytes, source: object) -> dict[int, Recorded]:
    """The requests in a recording, by line number."""
    requests = {
        number: to_recorded(parse_json(line, source, number), f"{source}:{number}")
        for number, line in enumerate(decode(data, source).split("\n"), 1)
        if line.strip()
    }
    if not requests:
        raise HookwrightError(f"{source}: holds no requests. Make a recording with `hookwright listen --record FILE`.")
    return requests
