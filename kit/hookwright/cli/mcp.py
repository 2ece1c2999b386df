"""`hookwright mcp`: manage endpoints from an MCP client."""

from contextlib import nullcontext

import click

from hookwright.cli.outbox_options import owner_option, with_outbox
from hookwright.dispatch import Outbox
from hookwright.dispatch.errors import check_text
from hookwright.panel import Panel


@click.command()
@owner_option
@click.option("--worker", is_flag=True, help="Deliver too, for every owner, where no `serve` or `dispatch` runs.")
@with_outbox()
def mcp(outbox: Outbox, owner: str, worker: bool) -> None:
    """Serve MCP tools on stdin and stdout, which manage one owner's endpoints and deliveries.

    An MCP client starts this command. It works on the database itself, so it needs no key.

    \b
    Example:
      hookwright mcp -s nameocean --db /srv/hookwright.db --owner acme
    """
    from hookwright.panel.tools import create_server

    panel = Panel(outbox)
    server = create_server(panel, check_text(owner, "owner"))
    with panel if worker else nullcontext():
        server.run("stdio")
