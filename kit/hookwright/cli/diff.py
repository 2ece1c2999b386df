"""`hookwright diff`: what a change to a contract would break."""

import json
import sys
from collections import Counter
from dataclasses import asdict
from typing import Any

import click

from hookwright.cli.options import PATHS, format_option, profile_option
from hookwright.contract import load_contract, pointer
from hookwright.diff import Change, Example, compare
from hookwright.text import counted, printable, shorten

_HEADINGS = {
    "breaking": ("Breaks existing receivers", "red"),
    "unknown": ("Cannot tell: check these yourself", "yellow"),
    "safe": ("Does not break them", "green"),
}
_SHOWN = 600  # characters of a payload


@click.command()
@click.argument("old", type=PATHS)
@click.argument("new", type=PATHS)
@profile_option
@format_option(["text", "json"], help="json has whole payloads.")
@click.option("--strict", is_flag=True, help="Also exit 1 on a change whose effect cannot be told.")
def diff(old: str, new: str, profile: str | None, form: str, strict: bool) -> None:
    """List what the change from OLD to NEW would break in existing receivers, and exit 1 if it would.

    OLD and NEW are each a file, a folder or a shipped contract's name.

    \b
    Example:
      git show main:webhook.schema.json > /tmp/old.json
      hookwright diff /tmp/old.json webhook.schema.json
    """
    changes = compare(load_contract(old, profile), load_contract(new, profile))
    counts = Counter(change.verdict for change in changes)
    if form == "json":
        click.echo(json.dumps({"changes": [asdict(change) for change in changes]}, indent=2))
    elif changes:
        _print(changes)
        click.echo(f"{counts['breaking']} breaking, {counts['unknown']} unknown, {counts['safe']} safe.")
    else:
        click.echo("No change to events, payloads or protocol.")
    if counts["breaking"] or (strict and counts["unknown"]):
        sys.exit(1)


def _print(changes: list[Change]) -> None:
    for verdict, (heading, colour) in _HEADINGS.items():
        if chosen := [change for change in changes if change.verdict == verdict]:
            click.secho(heading, fg=colour, bold=True)
            for change in chosen:
                subject = " ".join(filter(None, [_events(change.events), change.place]))
                lines = [f"  {subject}: {change.message}" if subject else f"  {change.message}"]
                if change.example:
                    lines += [
                        f"      new allows:  {_payload(change.example)}",
                        f"      old refuses: {change.example.refusal}",
                    ]
                click.echo("\n".join(printable(shorten(line, 2 * _SHOWN)) for line in lines))
            click.echo()


def _events(names: list[str]) -> str:
    return (
        ", ".join(names) if len(names) <= 3 else f"{', '.join(names[:2])} and {counted(len(names) - 2, 'more event')}"
    )


def _payload(example: Example) -> str:
    """The payload, or, if that is long, just the part that shows the change."""
    if len(text := _compact(example.payload)) <= _SHOWN:
        return text
    part = shorten(_compact(pointer.get(example.payload, example.pointer)), _SHOWN // 3)
    return f"{part} at {example.pointer or '/'} (--format json has the whole payload)"


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
