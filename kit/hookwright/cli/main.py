"""The `hookwright` command. A command's module is imported only when that command runs."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from hookwright import __version__
from hookwright.errors import HookwrightError

# Section of the help → command → (module under hookwright.cli that defines it, summary)
COMMANDS = {
    "Start": {
        "demo": ("demo", "See a workflow written and two receivers judged."),
        "init": ("init", "Write a contract to start from."),
        "profiles": ("profiles", "List the vendors' protocols that are built in."),
    },
    "Work with a contract": {
        "generate": ("generate", "Write workflows, classes or docs."),
        "deploy": ("deploy", "Install a workflow in n8n or Node-RED."),
        "validate": ("validate", "Check payloads against the schema."),
        "samples": ("samples", "Make sample events."),
        "diff": ("diff", "List what a contract change would break."),
    },
    "Test and debug": {
        "check": ("check", "Prove a receiver or a sender sound."),
        "listen": ("listen", "Run a receiver that prints each event."),
        "send": ("send", "Send a signed event to a URL."),
        "sign": ("sign", "Print the signature headers for a body."),
        "verify": ("verify", "Check a signature, and say why it fails."),
    },
    "Deliver webhooks": {
        "endpoint": ("endpoint", "Manage the URLs that get events."),
        "publish": ("publish", "Store events for delivery."),
        "dispatch": ("dispatch", "Deliver stored events, with retries."),
        "delivery": ("delivery", "Inspect and resend deliveries."),
        "serve": ("serve", "Run the REST API, the pages and a worker."),
        "key": ("key", "Issue and revoke keys to the API and the pages."),
        "mcp": ("mcp", "Manage endpoints over MCP."),
    },
}
_MODULES = {name: module for section in COMMANDS.values() for name, (module, _) in section.items()}

# Top-level module → the extra that installs it
_EXTRAS = {"pycurl": "dispatch", "cryptography": "dispatch", "psycopg": "postgres"}
_EXTRAS |= dict.fromkeys(("apprise", "fastapi", "mcp", "pydantic", "starlette"), "panel")


class CouldNotRun(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(import_module(f"hookwright.cli.{_MODULES[cmd_name]}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(9), summary) for name, (_, summary) in section.items()])

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a character that a report quotes
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except HookwrightError as error:
            raise CouldNotRun(str(error)) from None
        except ModuleNotFoundError as error:
            if (extra := _EXTRAS.get((error.name or "").partition(".")[0])) is None:
                raise
            raise CouldNotRun(
                f"this needs the {extra!r} extra. In your copy of Hookwright, run: pip install '.[{extra}]'"
            ) from None
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            sys.exit(130)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="hookwright")
def main() -> None:
    """Workflows, classes, validation, delivery and conformance checks for webhooks, from one JSON Schema.

    Exit codes: 0 holds, 1 does not hold, 2 could not run.

    \b
    Example:
      hookwright generate n8n -s nameocean --out n8n
    """
