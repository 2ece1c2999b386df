"""`hookwright verify`."""

import sys
from pathlib import Path

import click

from hookwright.cli.options import (
    BODY,
    header_option,
    now_option,
    read_body,
    read_secrets,
    secret_option,
    with_contract,
)
from hookwright.contract import Contract
from hookwright.diagnosis import explain
from hookwright.errors import HookwrightError
from hookwright.recording import Recorded, looks_recorded, parse_recording
from hookwright.signing import Signer, VerificationError
from hookwright.text import printable


@click.command()
@click.argument("body", type=BODY)
@header_option("A header of the request. Repeat it for each.")
@now_option
@secret_option
@with_contract
def verify(
    contract: Contract, body: Path, headers: dict[str, str], now: float | None, secret_file: Path | None
) -> None:
    """Check a request's signature and time, and name the cause if they fail.

    BODY is a file with the exact bytes, or - for standard input. It may also be a recording, whose requests are each
    judged at the time that they arrived.

    \b
    Examples:
      hookwright verify --profile stripe body.json -H 'Stripe-Signature: t=1767225600,v1=c325…'
      hookwright verify --profile stripe traffic.jsonl
    """
    profile, secrets = contract.require_profile(), read_secrets(secret_file)
    signer, data = Signer(profile, secrets), read_body(body)
    if headers:
        requests = {str(body): Recorded(headers, data)}
    elif looks_recorded(data):
        requests = {f"{body}:{line}": request for line, request in parse_recording(data, body).items()}
    else:
        raise HookwrightError(
            f"{body}:1: not a recorded request, and no header was given. Give the request's headers with "
            "-H 'Name: value', or a recording as `hookwright listen --record` wrote it."
        )
    refused = False
    for place, request in requests.items():
        when = request.received if now is None else now
        try:
            signer.verify(request.body, request.headers, now=when)
            click.echo(f"{place}: valid")
        except VerificationError as error:
            refused = True
            click.echo(f"{place}: refused: {error}")
            for line in explain(profile, secrets, request.body, request.headers, when):
                click.echo(f"  {printable(line)}")
    sys.exit(refused)
