"""`hookwright endpoint`: the URLs that get events."""

import os
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from hookwright.cli.options import BODY, FILE, given_secrets, read_body
from hookwright.cli.outbox_options import (
    echo_fields,
    echo_json,
    echo_table,
    every_item,
    json_option,
    owner_option,
    when,
    with_outbox,
)
from hookwright.dispatch import Endpoint, Outbox
from hookwright.dispatch.endpoints import DEFAULT_CONCURRENCY
from hookwright.files import decode

_id_argument = click.argument("endpoint_id", metavar="ID")
_secret_option = click.option("--secret-file", type=FILE, help="Use the secret in this file in place of a new one.")


def _parse_filters(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, list[str]]:
    filters: dict[str, list[str]] = {}
    for each in given:
        name, equals, values = each.partition("=")
        if not equals:
            raise click.BadParameter("write NAME=VALUE,VALUE, such as chats=42,43.")
        filters.setdefault(name, []).extend(value.strip() for value in values.split(",") if value.strip())
    return filters


def _settings(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--rate-limit", type=float, metavar="N", help="Requests a second; 0 is no limit, the default."),
        click.option("--concurrency", type=int, metavar="N", help=f"Requests at once. Default: {DEFAULT_CONCURRENCY}."),
        click.option("--description", metavar="TEXT", help="A note for people."),
        click.option(
            "--opt-in", multiple=True, metavar="NAME", help="Fields that are otherwise withheld, such as text."
        ),
        click.option(
            "--filter",
            "filters",
            multiple=True,
            metavar="NAME=VALUES",
            callback=_parse_filters,
            help="Values for one of the contract's filters, such as chats=42,43.",
        ),
        click.option(
            "--event", "events", multiple=True, metavar="PATTERN", help="A type, a group or a pattern: 'dns.*'."
        ),
    ):
        command = option(command)
    return command


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value not in (None, (), {})}


def _describe(found: Endpoint, as_json: bool) -> None:
    if as_json:
        echo_json(found)
        return
    echo_fields(
        {
            "Id": found.id,
            "URL": found.url,
            "Owner": found.owner,
            "Description": found.description,
            "Events": ", ".join(found.events),
            "Filters": "; ".join(f"{name}={','.join(values)}" for name, values in found.filters.items()),
            "Opted in": ", ".join(found.opt_in),
            "Limits": f"{found.concurrency} at once" + (f", {found.rate_limit:g} a second" if found.rate_limit else ""),
            "Health": found.health,
            "Disabled": found.disabled_at and f"{when(found.disabled_at)}: {found.disabled_reason}",
            "Last success": when(found.last_success),
            "Last failure": found.last_failure and f"{when(found.last_failure)}: {found.last_error}",
        }
    )


@click.group()
def endpoint() -> None:
    """Manage the URLs that get events.

    \b
    Example:
      hookwright endpoint add https://example.com/hooks --event 'order.*' --owner acme
    """


@endpoint.command()
@click.argument("url")
@_settings
@_secret_option
@owner_option
@json_option
@with_outbox()
def add(outbox: Outbox, url: str, secret_file: Path | None, owner: str, as_json: bool, **settings: Any) -> None:
    """Add an endpoint, and show its secret this once. Without --event it gets everything that is not private.

    Each endpoint gets a secret of its own. $HOOKWRIGHT_SECRET is used only for the URL in $HOOKWRIGHT_URL, which is
    the pair that `hookwright check sender` gives its trigger.

    \b
    Examples:
      hookwright endpoint add https://example.com/hooks --event 'dns.*' --json
      hookwright endpoint add https://example.com/tg -s tgwitness --event changes --filter chats=42 --opt-in text
    """
    given = given_secrets(secret_file) if secret_file or url == os.environ.get("HOOKWRIGHT_URL") else []
    added, secret = outbox.endpoints.add(url, owner=owner, secret=next(iter(given), None), **_given(settings))
    for name in outbox.store.router.unset_filters(added.events, added.filters):
        click.echo(f"Note: some of its events are sent only for the values given with --filter {name}=...", err=True)
    if as_json:
        echo_json({"id": added.id, "secret": secret, **asdict(added)})
    else:
        echo_fields({"Id": added.id, "Secret": "the one given" if given else f"{secret}  (shown only this once)"})


@endpoint.command("list")
@owner_option
@click.option("--all-owners", is_flag=True, help="List every owner's.")
@json_option
@with_outbox(needs_contract=False)
def list_(outbox: Outbox, owner: str, all_owners: bool, as_json: bool) -> None:
    """List endpoints, with their health.

    \b
    Example:
      hookwright endpoint list --owner acme
    """
    owners = outbox.endpoints.owners() if all_owners else [owner]
    found = [each for name in owners for each in every_item(outbox.endpoints.list, owner=name, limit=1000)]
    if as_json:
        echo_json(found)
    elif found:
        rows = [(each.id, each.owner, each.health, each.url, ",".join(each.events)) for each in found]
        echo_table([("ID", "OWNER", "HEALTH", "URL", "EVENTS"), *rows])
    else:
        click.echo(f"No endpoints{'' if all_owners else f' for {owner!r}'} in {outbox.database.name}.")


@endpoint.command()
@_id_argument
@owner_option
@json_option
@with_outbox(needs_contract=False)
def show(outbox: Outbox, endpoint_id: str, owner: str, as_json: bool) -> None:
    """Show an endpoint's settings and health.

    \b
    Example:
      hookwright endpoint show ep_4f1c9a0b7d2e6c3a5b8e9f01
    """
    _describe(outbox.endpoints.get(endpoint_id, owner=owner), as_json)


@endpoint.command()
@_id_argument
@click.option("--url", help="The new URL. Pending deliveries go there too.")
@_settings
@click.option("--no-opt-in", is_flag=True, help="Withdraw every opt-in.")
@click.option("--enable/--disable", "active", default=None, help="Revive it, or hold its events for replay.")
@owner_option
@json_option
@with_outbox(needs_contract=False)
def edit(outbox: Outbox, endpoint_id: str, no_opt_in: bool, owner: str, as_json: bool, **settings: Any) -> None:
    """Change an endpoint. An option that takes a list replaces the whole list.

    \b
    Examples:
      hookwright endpoint edit ep_4f1c9a0b7d2e6c3a5b8e9f01 --event 'order.*' --rate-limit 5
      hookwright endpoint edit ep_4f1c9a0b7d2e6c3a5b8e9f01 --enable
    """
    changes: dict[str, Any] = ({"opt_in": ()} if no_opt_in else {}) | _given(settings)
    _describe(outbox.endpoints.edit(endpoint_id, owner=owner, **changes), as_json)
    if settings["active"] and outbox.deliveries.list(owner=owner, endpoint_id=endpoint_id, status="held").items:
        click.echo(
            "Events were held while it was disabled. `hookwright delivery resend --failed` sends them.", err=True
        )


@endpoint.command()
@_id_argument
@click.option(
    "--overlap",
    type=float,
    metavar="SECONDS",
    help="How long the old secret signs too, where the profile allows several signatures. Default there: a day.",
)
@_secret_option
@owner_option
@json_option
@with_outbox()
def rotate(
    outbox: Outbox, endpoint_id: str, overlap: float | None, secret_file: Path | None, owner: str, as_json: bool
) -> None:
    """Give an endpoint a new secret, which signs at once, and show it this once.

    \b
    Example:
      hookwright endpoint rotate ep_4f1c9a0b7d2e6c3a5b8e9f01 --overlap 0
    """
    given = given_secrets(secret_file)[0] if secret_file else None
    secret = outbox.endpoints.rotate(endpoint_id, owner=owner, overlap=overlap, secret=given)
    if as_json:
        echo_json({"id": endpoint_id, "secret": secret})
    else:
        echo_fields({"Secret": "the one given" if given else f"{secret}  (shown only this once)"})


@endpoint.command()
@_id_argument
@owner_option
@json_option
@with_outbox()
def test(outbox: Outbox, endpoint_id: str, owner: str, as_json: bool) -> None:
    """Store a test event for one endpoint, whatever it subscribes to. `hookwright dispatch` sends it.

    \b
    Example:
      hookwright endpoint test ep_4f1c9a0b7d2e6c3a5b8e9f01
    """
    published = outbox.send_test(endpoint_id, owner=owner)
    if as_json:
        echo_json(published)
    else:
        click.echo(f"Stored a {published.event} event as {published.deliveries[0]}. `hookwright dispatch` sends it.")


@endpoint.command()
@_id_argument
@owner_option
@with_outbox(needs_contract=False)
def remove(outbox: Outbox, endpoint_id: str, owner: str) -> None:
    """Remove an endpoint, with its pending deliveries and its log.

    \b
    Example:
      hookwright endpoint remove ep_4f1c9a0b7d2e6c3a5b8e9f01
    """
    outbox.endpoints.remove(endpoint_id, owner=owner)
    click.echo(f"Removed {endpoint_id}.")


@endpoint.command()
@click.option("--url-file", type=BODY, help="Read the proxy's URL, which may hold a password, from here; - is stdin.")
@click.option("--clear", is_flag=True, help="Go back to $HOOKWRIGHT_PROXY, or to no proxy.")
@owner_option
@with_outbox(needs_contract=False)
def proxy(outbox: Outbox, url_file: Path | None, clear: bool, owner: str) -> None:
    """Send all of one owner's deliveries through a proxy, and never directly.

    \b
    Example:
      echo http://proxy.example.com:3128 | hookwright endpoint proxy --owner acme --url-file -
    """
    if bool(url_file) == clear:
        raise click.UsageError("give either --url-file or --clear.")
    outbox.endpoints.set_proxy(decode(read_body(url_file), url_file).strip() if url_file else None, owner=owner)
    click.echo(f"{'Cleared' if clear else 'Set'} the proxy of {owner!r}.")
