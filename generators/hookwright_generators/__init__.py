"""Generators. Each target is a package with `generate(contract, options) -> Output`."""

from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from urllib.parse import urlsplit

from hookwright.contract import Contract
from hookwright.errors import HookwrightError

WORKFLOW_TARGETS = ("n8n", "node-red", "zapier")
TARGETS = (*WORKFLOW_TARGETS, "python", "typescript", "go", "docs")


@dataclass(frozen=True, slots=True)
class Options:
    events: tuple[str, ...] = ()  # names or patterns; none means all
    forward: str | None = None
    folder: Path | None = None  # where the files will go, if that is known

    def __post_init__(self) -> None:
        if self.forward is not None and not _is_web_address(self.forward):
            raise HookwrightError("--forward needs an http:// or https:// URL.")
        if self.forward and urlsplit(self.forward).username is not None:
            raise HookwrightError(
                "--forward must hold no user name or password, which would be written into the workflow. "
                "If the address needs them, add an HTTP request step of your own in the editor, with a credential."
            )


@dataclass(frozen=True, slots=True)
class Output:
    files: dict[str, str]  # relative path → text
    next_steps: str = ""
    warnings: list[str] = field(default_factory=list)


class Starter(str):
    """The text of a file that is the user's to change. Once they have, it is never written again."""

    __slots__ = ()


def render(target: str, contract: Contract, options: Options | None = None) -> Output:
    module = import_module(f"{__name__}.{target.replace('-', '_')}")
    output: Output = module.generate(contract, options or Options())
    return output


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and url.isprintable()
