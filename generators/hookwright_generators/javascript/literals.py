"""Python values as JavaScript literals that stay text wherever they are pasted."""

import json
import re
from typing import Any

_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')
# What n8n and Zapier read as an expression, and what could end a template string, a comment or a script element.
_RISKY = re.compile(r"(?<=\{)\{|(?<=\})\}|[`<]|\$(?=[\w({])|(?<=\*)/")


def literal(value: Any) -> str:
    """A JSON value as ASCII JavaScript on one line. It holds no `{{`, `}}` or backtick."""
    return _harmless(json.dumps(value)).replace('"__proto__": ', '["__proto__"]: ')


def json_text(value: Any) -> str:
    """A JavaScript string that holds a value's compact JSON, for `JSON.parse` to read when it is needed."""
    text = _harmless(json.dumps(value, separators=(",", ":")))
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _harmless(text: str) -> str:
    text = _STRING.sub(lambda string: _RISKY.sub(lambda char: f"\\u{ord(char[0]):04x}", string[0]), text)
    return re.sub(r"\}(?=\})", "} ", text)
