"""`hookwright deploy`: install a workflow through a platform's own API."""

from importlib import import_module
from pathlib import Path

import click

from hookwright.cli.options import events_option, read_secrets, secret_option, with_contract
from hookwright.contract import Contract
from hookwright.signing import derive_key
from hookwright_generators import Options


@click.command()
@click.argument("target", type=click.Choice(["n8n", "node-red"]))
@click.argument("url")
@events_option
@click.option("--forward", metavar="URL", help="Make the action a POST of each event to this URL.")
@secret_option
@with_contract
def deploy(
    contract: Contract, target: str, url: str, events: tuple[str, ...], forward: str | None, secret_file: Path | None
) -> None:
    """Install and publish the workflow in the n8n or Node-RED at URL, and print the webhook's URL.

    The secret is stored as a credential. Run again, it replaces the generated part and the secret, and leaves your
    own steps alone. The platform's key comes from N8N_API_KEY, or NODE_RED_TOKEN if its editor has a login.

    \b
    Example:
      N8N_API_KEY=... hookwright deploy n8n http://localhost:5678 -s nameocean
    """
    options, key = Options(events, forward), contract.require_profile().signature.key
    secret, *older = read_secrets(secret_file)
    derive_key(key, secret)  # refuses an unusable secret before anything is changed
    if older:
        click.echo("Warning: a workflow holds one secret, so only the first is stored.", err=True)
    deployer = import_module(f"hookwright_generators.{target.replace('-', '_')}.deploy")
    click.echo(deployer.deploy(contract, options, url, secret))
