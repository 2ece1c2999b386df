"""`hookwright listen`: the reference receiver in a terminal."""

import logging
import re
import signal
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal

import click

from hookwright.cli import options
from hookwright.listener import Listener, forwarder, open_server
from hookwright.ports import address
from hookwright.receiver import ReceivedEvent, Receiver
from hookwright.receiver.core import DEFAULT_INBOX
from hookwright.text import printable, shorten

SHOWN_CHARACTERS = 2000
SHOWN_FAULTS = 5


@click.command()
@options.port_option(8000)
@options.host_option
@click.option("--forward", metavar="URL", help="Make the action a POST of each event to this URL.")
@click.option("--record", type=options.FILE, help="Add each request to this recording. Needs no contract or secret.")
@click.option(
    "--inbox",
    default=DEFAULT_INBOX,
    envvar="HOOKWRIGHT_INBOX",
    metavar="FILE|URL",
    help=f"Where ids are remembered: a SQLite file or PostgreSQL. Default: $HOOKWRIGHT_INBOX, then ./{DEFAULT_INBOX}.",
)
@click.option(
    "--ack",
    type=click.Choice(["late", "early"]),
    help="Answer after the action, or store the event and answer. Default: late, unless the sender never retries.",
)
@click.option("--reject-invalid", is_flag=True, help="Answer 422 to an authentic event that breaks the schema.")
@options.schema_option
@options.profile_option
@options.secret_option
def listen(
    port: int,
    host: str,
    forward: str | None,
    record: Path | None,
    inbox: str,
    ack: Literal["early", "late"] | None,
    reject_invalid: bool,
    schema: str | None,
    profile: str | None,
    secret_file: Path | None,
) -> None:
    """Receive webhooks on any path: verify them, suppress duplicates, and print each event.

    A refused request is explained here, never in the answer.

    \b
    Examples:
      hookwright listen --profile stripe --forward http://127.0.0.1:3000/events
      hookwright listen --record traffic.jsonl
    """
    receiver, secrets = None, []
    if not record or forward or schema or profile or Path(options.DEFAULT_SCHEMA).exists():
        contract = options.open_contract(schema, profile)
        contract.require_profile()
        secrets = options.read_secrets(secret_file)
        actions = [_show, *([forwarder(forward)] if forward else [])]
        # An application in this folder has the same inbox. Under its name, we would use up its events.
        name = f"{contract.name} (listen)"
        receiver = Receiver(contract, secrets, inbox=inbox, name=name, ack=ack, reject_invalid=reject_invalid)
        for action in actions:
            receiver.on("*")(action)
    logger = logging.getLogger("hookwright.receiver")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Terminal())
    with closing(Listener(receiver, secrets, record, _say)) as listener:
        server = open_server(listener, host, port)
        listener.start()
        doing = f"for {receiver.contract.title}" if receiver else "with no contract, so nothing is verified,"
        _say(f"Listening {doing} on http://{address(host, server.port)}/ (Ctrl-C stops)")
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        server.serve_forever()


def _say(line: str) -> None:
    with suppress(BrokenPipeError):  # a closed pipe must not fail the event
        click.echo(printable(line))


def _show(event: ReceivedEvent) -> None:
    body = event.body[: SHOWN_CHARACTERS * 16].decode(errors="replace")
    _say(f"{time.strftime('%H:%M:%S')} {shorten(event.name or '(no type)')} {shorten(event.id)}")
    _say("  " + shorten(re.sub(r"[\r\n]\s*", "", body), SHOWN_CHARACTERS))
    for fault in event.faults[:SHOWN_FAULTS]:
        _say(f"  Breaks the schema at {fault}")


class _Terminal(logging.Handler):
    """One line a record: a failed action's reason without its traceback."""

    def emit(self, record: logging.LogRecord) -> None:
        reason = f" Reason: {record.exc_info[1]}." if record.exc_info else ""
        _say(f"{time.strftime('%H:%M:%S')} {record.getMessage()}{reason}")
