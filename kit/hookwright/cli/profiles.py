"""`hookwright profiles`."""

import json

import click

from hookwright.contract import load_profile, shipped


@click.command()
@click.argument("name", required=False)
def profiles(name: str | None) -> None:
    """List the shipped profiles with their sources, or print one in full as JSON.

    \b
    Examples:
      hookwright profiles
      hookwright profiles stripe > my-vendor.json
    """
    if name:
        click.echo(json.dumps(load_profile(name).data, indent=2))
        return
    for profile in map(load_profile, shipped.profile_files()):
        scheme = profile.signature
        schema = f" Its schema ships too: -s {profile.name}" if profile.name in shipped.contract_files() else ""
        click.echo(f"{click.style(profile.name, bold=True)}: {profile.title}.{schema}")
        click.echo(f"  {scheme.at.header}: {scheme.encoding} {scheme.algorithm} of {scheme.signs}")
        for source in profile.data["sources"]:
            click.echo(f"  Source: {source}")
