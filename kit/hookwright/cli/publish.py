"""`hookwright publish`: store events for delivery."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from hookwright.cli.options import BODY, read_body
from hookwright.cli.outbox_options import echo_json, owner_option, with_outbox
from hookwright.dispatch import Outbox, Published, Refusal
from hookwright.dispatch.drafts import Draft
from hookwright.dispatch.store import leave_gap
from hookwright.errors import HookwrightError
from hookwright.files import decode, parse_json
from hookwright.text import counted

STEP = 500  # deliveries stored in one transaction, about


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=BODY)
@click.option("--event", metavar="TYPE", help="The event's type, where the payload does not say.")
@click.option("--id", "event_id", metavar="ID", help="The id of a single event, in place of the payload's own.")
@owner_option
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each event.")
@with_outbox()
def publish(
    outbox: Outbox, paths: tuple[Path, ...], event: str | None, event_id: str | None, owner: str, as_json: bool
) -> None:
    """Validate events and store them for the owner's endpoints. PATH is JSON or JSON Lines; - is stdin.

    A missing id or time is filled in. An id that was published before is not sent again. If any payload is invalid,
    none is stored.

    \b
    Examples:
      hookwright publish order.json --owner acme
      hookwright samples --count 10 | hookwright publish -
    """
    places, drafts = _read(outbox, paths, event, event_id)
    stored: list[Published] = []
    size = 1 if len(drafts) > STEP else STEP  # the first event of a long batch shows how many deliveries one makes
    hidden = len(drafts) < 10 * STEP or not sys.stderr.isatty()
    with click.progressbar(length=len(drafts), label="Storing", file=sys.stderr, hidden=hidden) as bar:
        while len(stored) < len(drafts):
            step = _store(outbox, owner, drafts[len(stored) : len(stored) + size], places, len(stored))
            stored += step
            for published in step if as_json else ():
                echo_json(published)
            size = max(1, STEP // max(1, *(len(each.deliveries) for each in step)))
            bar.update(len(step))
            leave_gap()
    if not as_json:
        click.echo(_summary(stored, owner))


def _payloads(path: Path) -> Iterator[tuple[str, Any]]:
    name = "stdin" if str(path) == "-" else str(path)
    text = decode(read_body(path), name)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        raise HookwrightError(f"{name}: holds no payload.")
    try:
        parse_json(lines[0][1], name)
    except HookwrightError:
        yield name, parse_json(text, name)
        return
    for number, line in lines:
        yield f"{name}:{number}", parse_json(line, name, number)


def _read(
    outbox: Outbox, paths: tuple[Path, ...], event: str | None, event_id: str | None
) -> tuple[list[str], list[Draft]]:
    places, drafts = [], list[Draft]()
    try:
        for place, payload in (each for path in paths for each in _payloads(path)):
            if event_id is not None and drafts:
                raise HookwrightError(f"{place}: --id is for a single event, and this is a second.")
            places.append(place)
            drafts.append(outbox.draft(payload, event=event, id=event_id))
    except HookwrightError as error:
        where = f"{places[-1]}: " if isinstance(error, Refusal) else ""
        raise HookwrightError(f"{where}{error} Nothing was stored.") from None
    return places, drafts


def _store(outbox: Outbox, owner: str, drafts: list[Draft], places: list[str], done: int) -> Sequence[Published]:
    try:
        return outbox.publish_many(drafts, owner=owner)
    except HookwrightError as error:
        index = error.index if isinstance(error, Refusal) else None
        where = "" if index is None else f"{places[done + index]}: "
        kept = f"The first {counted(done, 'event')}, up to {places[done - 1]}, are stored; none after that is."
        raise HookwrightError(f"{where}{error} {kept if done else 'Nothing was stored.'}") from None


def _summary(stored: list[Published], owner: str) -> str:
    new = [each for each in stored if not each.duplicate]
    deliveries = counted(sum(len(each.deliveries) for each in new), "delivery", "deliveries")
    parts = []
    if new:
        parts.append(f"Stored {new[0].id if len(stored) == 1 else counted(len(new), 'event')}, with {deliveries}.")
    if unwanted := sum(not each.deliveries for each in new):
        parts.append(f"No endpoint of {owner!r} subscribes to {'it' if len(stored) == 1 else f'{unwanted:,} of them'}.")
    if repeats := len(stored) - len(new):
        parts.append(f"Published before, so not sent again: {stored[0].id if len(stored) == 1 else f'{repeats:,}'}.")
    return " ".join(parts)
