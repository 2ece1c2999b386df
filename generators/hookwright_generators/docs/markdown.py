"""A schema's text in Markdown, where it stays text. Code spans and web links are all the mark-up that survives."""

import re
from collections.abc import Callable
from functools import lru_cache
from urllib.parse import quote

from hookwright.text import printable

_KEPT = re.compile(r"`([^`]+)`|\[([^\[\]]+)\]\((https?://[^\s()<>\\|`]+)\)|(https?://[\w./#?=%+-]*[\w/])")
_SPECIAL = re.compile(r"[\\`*\[\]<>|~&!$]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(?:[#=+-]|(\d+)([.)])(?= |$))")


@lru_cache(maxsize=4096)
def text(value: str) -> str:
    """One line, fit for a heading, a paragraph or a table's cell."""
    value, pieces, end = printable(" ".join(value.split())), [], 0
    for match in _KEPT.finditer(value):
        span, label, target, address = match.groups()
        pieces.append(_escaped(value[end : match.start()]))
        if span:
            pieces.append(" " * (match.start() == end > 0) + cell_code(span))  # two spans must not touch
        else:
            pieces.append(f"[{_escaped(label)}]({target})" if label else f"<{address}>")
        end = match.end()
    line = "".join([*pieces, _escaped(value[end:])])
    return _BLOCK_START.sub(lambda start: f"{start[1]}\\{start[2]}" if start[1] else "\\" + start[0], line)


def paragraphs(value: str) -> str:
    """Several paragraphs and list items, each kept on a line of its own."""
    blocks = []
    for block in re.split(r"\n\s*\n|\n(?=\s*[-*] )", value.strip()):
        item = re.match(r"\s*[-*] ", block)
        blocks.append("- " + text(block[item.end() :]) if item else text(block))
    return "\n\n".join(blocks)


def summary(value: str) -> str:
    return text(re.split(r"\n\s*\n", value.strip())[0])


def code(value: object) -> str:
    shown = printable(str(value)) or " "
    ticks = _longer_run(shown, 1)
    pad = " " * (len(ticks) > 1)
    return f"{ticks}{pad}{shown}{pad}{ticks}"


def cell_code(value: object) -> str:
    """A table ends a cell at a bar even inside code, unless a backslash comes first."""
    return code(value).replace("|", "\\|")


def fenced(value: str, language: str = "") -> str:
    fence = _longer_run(value, 3)
    return f"{fence}{language}\n{value}\n{fence}"


def _longer_run(value: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", value))] if "`" in value else [least])


def _escaped(value: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", value)


FILTERS: dict[str, Callable[..., str]] = {
    "text": text,
    "paragraphs": paragraphs,
    "summary": summary,
    "code": code,
    "cell_code": cell_code,
    "fenced": fenced,
    "link": quote,
}
