"""Payloads from files, folders, globs and standard input, read one at a time."""

import glob
import io
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from hookwright.contract import Headers
from hookwright.contract.documents import files_under
from hookwright.errors import HookwrightError
from hookwright.files import MAX_FILE_BYTES, decode, parse_json
from hookwright.recording import is_recorded, to_recorded

STDIN = "-"
_LINES_SUFFIXES = (".jsonl", ".ndjson")
_SUFFIXES = (".json", *_LINES_SUFFIXES)
_TOO_LARGE = f"larger than the limit of {MAX_FILE_BYTES // 2**20} MiB for one payload."


class Payload(NamedTuple):
    file: str
    line: int  # where its text starts
    value: Any
    text: str = ""  # kept where it spans lines, to find the line of a fault
    headers: Headers | None = None  # of a recorded request


class Unreadable(NamedTuple):
    file: str
    line: int | None
    problem: str  # names the place too


def expand(arguments: Iterable[str], schema: Path | None = None) -> list[str | Unreadable]:
    """The files that the arguments name, each once. Folders and globs leave out the schema itself."""
    found: dict[str | Unreadable, None] = {}
    for argument in arguments:
        path = Path(argument)
        if argument == STDIN or (path.exists() and not path.is_dir()):
            found[argument] = None
            continue
        matches = [path] if path.is_dir() else map(Path, sorted(glob.glob(argument, recursive=True)))  # noqa: PTH207
        files = [file for match in matches for file in (files_under(match, _SUFFIXES) if match.is_dir() else [match])]
        if schema:
            files = [file for file in files if file.name != schema.name or file.resolve() != schema.resolve()]
        found.update(dict.fromkeys(map(str, files)))
        if not files:
            problem = "holds no .json, .jsonl or .ndjson payloads" if path.is_dir() else "matches no file"
            found[Unreadable(argument, None, f"{argument}: {problem}. Check the path.")] = None
    return list(found)


def read_payloads(file: str, *, exact: bool = False) -> Iterator[Payload | Unreadable]:
    """The payloads in a JSON file, a JSON Lines file or a recording. For `exact`, see `parse_json`."""
    name = "<stdin>" if file == STDIN else file
    try:
        with nullcontext(sys.stdin.buffer) if file == STDIN else Path(file).open("rb") as raw:
            buffered = raw if isinstance(raw, io.BufferedReader) else io.BufferedReader(raw)  # type: ignore[type-var]
            # Bad bytes are let through here, so that they spoil only their own line.
            stream = io.TextIOWrapper(buffered, json.detect_encoding(buffered.peek(4)[:4]), "surrogateescape")
            yield from _payloads(stream, name, exact)
    except OSError as error:
        yield Unreadable(name, None, f"{name}: cannot read it: {error.strerror}.")
    except UnicodeDecodeError as error:
        yield Unreadable(name, None, f"{name}: not valid {error.encoding} text. Save the file as UTF-8.")


def _payloads(stream: TextIO, name: str, exact: bool) -> Iterator[Payload | Unreadable]:
    head: list[str] = []  # up to the second line that is not blank
    filled: list[str] = []
    while len(filled) < 2 and (line := stream.readline(MAX_FILE_BYTES + 1)):
        head.append(line)
        filled += [line] if line.strip() else []
    if not filled:
        yield Unreadable(name, None, f"{name}: is empty. Give a JSON payload, or several as JSON Lines.")
    elif len(filled) == 1 or _are_json_lines(name, *filled):
        for number, line in enumerate(chain(head, iter(lambda: stream.readline(MAX_FILE_BYTES + 1), "")), 1):
            if line.strip():
                yield _parsed(line.rstrip("\r\n"), name, number, exact)
            if len(line) > MAX_FILE_BYTES:
                return
    else:
        yield _parsed("".join(head) + stream.read(MAX_FILE_BYTES + 1), name, 1, exact)


def _are_json_lines(name: str, first: str, second: str) -> bool:
    """Whether a file is so named, or starts with a whole value on one line, or with a broken object and a whole one."""
    if first.strip() in ("{", "["):
        return False
    if name.lower().endswith(_LINES_SUFFIXES):
        return True
    for line in (first, second) if first.startswith("{") and second.startswith("{") else (first,):
        try:
            parse_json(line, "")
        except HookwrightError:
            continue
        return True
    return False


def _parsed(text: str, name: str, line: int, exact: bool) -> Payload | Unreadable:
    if len(text) > MAX_FILE_BYTES:
        return Unreadable(name, line, f"{name}:{line}: {_TOO_LARGE}")
    try:
        if not text.isascii():
            text.encode()
        value = parse_json(text, name, line, exact=exact)
        if not is_recorded(value):
            return Payload(name, line, value, text)
        request = to_recorded(value, f"{name}:{line}")
        body = f"{name}:{line}: the recorded body"
        return Payload(name, line, parse_json(decode(request.body, body), body, exact=exact), headers=request.headers)
    except UnicodeEncodeError as error:
        line += text.count("\n", 0, error.start)
        return Unreadable(name, line, f"{name}:{line}: not valid UTF-8 text. Save the file as UTF-8.")
    except HookwrightError as error:
        number = str(error).removeprefix(f"{name}:").partition(":")[0]
        return Unreadable(name, int(number) if number.isdecimal() else line, str(error))
