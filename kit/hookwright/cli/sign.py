"""`hookwright sign`."""

from pathlib import Path

import click

from hookwright.cli.options import BODY, now_option, read_body, read_secrets, secret_option, with_contract
from hookwright.contract import Contract
from hookwright.outgoing import new_event_id
from hookwright.signing import Signer


@click.command()
@click.argument("body", type=BODY)
@click.option(
    "--id",
    "event_id",
    metavar="ID",
    help="The event id, where a header carries it and it is signed. Default: a new one.",
)
@now_option
@secret_option
@with_contract
def sign(contract: Contract, body: Path, event_id: str | None, now: float | None, secret_file: Path | None) -> None:
    """Print the headers that prove BODY, a file (or - for standard input) that is signed byte for byte.

    \b
    Example:
      hookwright sign --profile stripe event.json > headers.txt
      curl -H @headers.txt --json @event.json http://127.0.0.1:8000/
    """
    if event_id is not None and not (event_id.isascii() and event_id.isprintable()):
        raise click.BadParameter("it must be printable ASCII.", param_hint="--id")
    signer = Signer(contract.require_profile(), read_secrets(secret_file))
    headers = signer.sign(read_body(body), event_id=event_id or new_event_id(contract.fields), now=now)
    for name, value in headers.items():
        click.echo(f"{name}: {value}")
