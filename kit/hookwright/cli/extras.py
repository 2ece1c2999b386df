"""The line that adds an extra to this very installation, from wherever it came."""

import json
import shlex
import sys
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

# Top-level module → the extra that installs it
EXTRAS = (
    dict.fromkeys(("cryptography", "pycurl"), "dispatch")
    | dict.fromkeys(("apprise", "fastapi", "httptools", "mcp", "pydantic", "starlette"), "panel")
    | {"psycopg": "postgres"}
)


def advice(extra: str) -> str:
    installed = distribution("hookwright")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    url = urlsplit(origin.get("url", ""))
    path = Path(url2pathname(url.path)) if url.scheme == "file" else None
    gone = not origin or (path is not None and not path.exists())
    what = [f".[{extra}]"] if gone else _requirement(origin, path, extra)
    prefix = Path(sys.prefix).resolve()
    if (installed.read_text("INSTALLER") or "").strip() != "uv":
        line = [sys.executable, "-m", "pip", "install", *what]
    elif (prefix / "uv-receipt.toml").exists():
        line = ["uv", "tool", "install", *what]
    elif (prefix.parent.parent / "CACHEDIR.TAG").exists():  # uvx keeps its environments in uv's cache
        return f"Start the command with:\n  {shlex.join(['uvx', '--from', what[-1], 'hookwright'])}"
    else:
        line = ["uv", "pip", "install", "--python", sys.executable, *what]
    return f"{'In a clone of Hookwright, run' if gone else 'Run'}:\n  {shlex.join(line)}"


def _requirement(origin: dict[str, Any], path: Path | None, extra: str) -> list[str]:
    if origin.get("dir_info", {}).get("editable"):
        return ["-e", f"{path}[{extra}]"]
    if vcs := origin.get("vcs_info"):
        url = origin["url"].replace("file:///", "file://localhost/")  # the pip of Python 3.11 wants a host here
        return [f"hookwright[{extra}] @ {vcs['vcs']}+{url}@{vcs['commit_id']}"]
    return [f"hookwright[{extra}] @ {origin['url']}"]
