"""`hookwright send`."""

import re
import sys
import time
from dataclasses import replace
from pathlib import Path

import click

from hookwright.bodies import encode
from hookwright.cli.client_options import with_client
from hookwright.cli.options import BODY, read_body, read_secrets, secret_option, with_contract
from hookwright.conformance.client import CERTIFICATE_ADVICE, Client, require_url
from hookwright.conformance.redaction import public_url
from hookwright.contract import Contract, Profile
from hookwright.diagnosis import is_authentic
from hookwright.errors import HookwrightError
from hookwright.files import decode, parse_body, parse_json
from hookwright.outgoing import event_headers, new_event_id, stamp
from hookwright.recording import Recorded, looks_recorded, parse_recording
from hookwright.samples import fresh_message
from hookwright.signing import Signer
from hookwright.text import counted, printable, shorten

# These describe the first journey, not the event.
_TRANSPORT = re.compile(r"host|connection|content-length|transfer-encoding|expect|(x-)?forwarded.*", re.IGNORECASE)


@click.command()
@click.argument("url")
@click.option("--event", metavar="TYPE", help="Send a sample of this event. Default: the test event, if there is one.")
@click.option("--payload", type=BODY, help="Send this JSON file, or each request of a recording, signed afresh.")
@click.option("--new-id", is_flag=True, help="Give a --payload a new id, so that it is not taken for a duplicate.")
@with_client
@secret_option
@with_contract
def send(
    contract: Contract,
    url: str,
    event: str | None,
    payload: Path | None,
    new_id: bool,
    client: Client,
    secret_file: Path | None,
) -> None:
    """Send a signed event to URL, once, and print the answer. Exits 1 unless the sender would count it a success.

    \b
    Examples:
      hookwright send -s nameocean --event dns.record.created http://127.0.0.1:8000/
      hookwright send --profile stripe --payload traffic.jsonl http://127.0.0.1:8000/
    """
    require_url(url)
    profile = contract.require_profile()
    secrets = read_secrets(secret_file)
    signer = Signer(profile, secrets)
    given = {name.lower() for name in client.headers}
    refused = False
    for request in _from_file(contract, payload, event, secrets) if payload else [_sample(contract, event)]:
        request, event_id, name = _prepare(profile, request, new_id)
        headers = {name: value for name, value in request.headers.items() if name.lower() not in given}
        exchange = client.post(url, headers | signer.sign(request.body, event_id=event_id), request.body)
        if exchange.status is None:
            cause = str(exchange.error).rstrip(".")
            advice = CERTIFICATE_ADVICE if "certificate" in cause else "Is the receiver running?"
            raise HookwrightError(f"no answer from {public_url(url)}: {cause}. {advice}")
        reply = shorten(exchange.response_body.decode(errors="replace").strip(), 200)
        click.echo(
            printable(f"{name or '(no type)'} {event_id}: {exchange.status} in {exchange.seconds:.2f} s {reply}")
        )
        refused |= profile.outcome(exchange.status) != "success"
    sys.exit(refused)


def _sample(contract: Contract, name: str | None) -> Recorded:
    test = contract.fields.test
    message = fresh_message(contract, name or (test if not contract.events or contract.find(test) else None))
    headers = event_headers(contract.require_profile(), event_id=message.id, name=message.name)
    return Recorded(headers, encode(message.payload))


def _from_file(contract: Contract, path: Path, name: str | None, secrets: list[str]) -> list[Recorded]:
    data = read_body(path)
    if looks_recorded(data):
        if name:
            raise HookwrightError(f"{path}: a recording's requests have their own types. Leave --event out.")
        return _without_forgeries(contract.require_profile(), secrets, list(parse_recording(data, path).values()))
    text, profile = decode(data, path), contract.require_profile()
    payload = parse_json(text, path)
    name = name or contract.name_of(payload)
    if not name and any(at.header for at in contract.fields.type):
        raise HookwrightError(
            f"{path}: it does not say its type, which {contract.title} sends in a header. Name it with --event."
        )
    return [Recorded(event_headers(profile, event_id=None, name=name), text.encode(errors="backslashreplace"))]


def _without_forgeries(profile: Profile, secrets: list[str], requests: list[Recorded]) -> list[Recorded]:
    """A recording holds whatever strangers sent, too. Under the secret that it was made with, they can be told."""
    authentic = [request for request in requests if is_authentic(profile, secrets, request.body, request.headers)]
    if authentic and (left := len(requests) - len(authentic)):
        click.echo(f"Left out {counted(left, 'request')} with a wrong signature.", err=True)
    return authentic or requests


def _prepare(profile: Profile, request: Recorded, new_id: bool) -> tuple[Recorded, str, str | None]:
    """A request that lacks only its signature, with its event's id and name. The body is kept unless it must change."""
    payload = parse_body(request.body)
    event_id = (not new_id and profile.event.read_id(request.headers, payload)) or new_event_id(profile.event)
    timed = profile.timestamp and profile.timestamp.at.body
    if payload is not None and (timed or (new_id and any(at.body for at in profile.event.id))):
        payload = parse_json(decode(request.body, "the body"), "the body", exact=True)  # it is written again
        stamp(profile, payload, event_id=event_id if new_id else None, now=time.time() if timed else None)
        request = replace(request, body=encode(payload))
    # Later names win, whatever their letter case, when the client merges these.
    headers = {name: value for name, value in request.headers.items() if not _TRANSPORT.fullmatch(name)}
    fresh = event_headers(profile, event_id=event_id, name=None)
    return replace(request, headers=headers | fresh), event_id, profile.event.read_name(headers, payload)
