"""`hookwright publish`: store events for delivery."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from hookwright.cli.options import DEFAULT_SCHEMA, PATHS
from hookwright.cli.outbox_options import echo_json, owner_option, with_outbox
from hookwright.dispatch import Outbox, Published, Refusal
from hookwright.dispatch.drafts import Draft
from hookwright.dispatch.store import leave_gap
from hookwright.errors import HookwrightError
from hookwright.text import counted
from hookwright.validating.inputs import Unreadable, expand, read_payloads

STEP = 500  # deliveries stored in one transaction, about


@click.command()
@click.argument("paths", type=PATHS, metavar="PATH...", nargs=-1, required=True)
@click.option("--event", metavar="TYPE", help="The event's type, where the payload does not say.")
@click.option("--id", "event_id", metavar="ID", help="The id of a single event, in place of the payload's own.")
@owner_option
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each event.")
@with_outbox()
def publish(
    outbox: Outbox, paths: tuple[str, ...], event: str | None, event_id: str | None, owner: str, as_json: bool
) -> None:
    """Validate events and store them for the owner's endpoints.

    PATH is JSON, JSON Lines or a folder of them; - is stdin.

    A missing id or time is filled in. An id that was published before is not sent again. If any payload is invalid,
    none is stored.

    \b
    Examples:
      hookwright publish order.json --owner acme
      hookwright samples --count 10 | hookwright publish -
    """
    places, drafts = _read(outbox, paths, event, event_id)
    stored: list[Published] = []
    hidden = len(drafts) < 10 * STEP or not sys.stderr.isatty()
    storing = _store(outbox, owner, drafts, places)
    with click.progressbar(storing, len(drafts), "Storing", hidden, file=sys.stderr, update_min_steps=STEP) as bar:
        for published in bar:
            stored.append(published)
            if as_json:
                echo_json(published)
    if not as_json:
        click.echo(_summary(stored, owner))


def _read(
    outbox: Outbox, paths: tuple[str, ...], event: str | None, event_id: str | None
) -> tuple[list[str], list[Draft]]:
    """Every payload as a draft, and where each came from."""
    places, drafts = [], list[Draft]()
    schema = Path(click.get_current_context().params["schema"] or DEFAULT_SCHEMA)
    for file in expand(paths, schema):
        for payload in [file] if isinstance(file, Unreadable) else read_payloads(file):
            if isinstance(payload, Unreadable):
                raise HookwrightError(f"{payload.problem} Nothing was stored.")
            places.append(f"{payload.file}:{payload.line}")
            try:
                if event_id is not None and drafts:
                    raise Refusal("--id is for a single event, and this is a second.")
                recorded = payload.headers and outbox.contract.name_of(payload.value, payload.headers)
                drafts.append(outbox.draft(payload.value, event=event or recorded or None, id=event_id))
            except Refusal as error:
                raise HookwrightError(f"{places[-1]}: {error} Nothing was stored.") from None
    return places, drafts


def _store(outbox: Outbox, owner: str, drafts: list[Draft], places: list[str]) -> Iterator[Published]:
    """Store the drafts in order, in short transactions, up to the first that is refused."""
    done, size = 0, 1  # the first event shows how many deliveries one makes
    while done < len(drafts):
        try:
            step = outbox.publish_many(drafts[done : done + size], owner=owner)
        except HookwrightError as error:
            if isinstance(error, Refusal) and error.index:
                size = error.index
                continue
            kept = (
                f"The first {counted(done, 'event')}, up to {places[done - 1]}, {'is' if done == 1 else 'are'} stored"
            )
            kept = f"{kept}; none after that is." if done else "Nothing was stored."
            raise HookwrightError(f"{places[done]}: {error} {kept}") from None
        yield from step
        done, size = done + len(step), max(1, STEP // max(1, *(len(each.deliveries) for each in step)))
        leave_gap()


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
