"""What checks put in a signature header, beside or in place of the right signature."""

import os
import re

from hookwright.conformance.receiver.forge import Forge
from hookwright.conformance.receiver.model import Request


def wrong_mac(mac: bytes) -> bytes:
    return os.urandom(len(mac))


def with_item(forge: Forge, request: Request, item: str, *, first: bool = False) -> Request:
    """Add an item to the signature header: after a leading time, or at the end."""
    at = forge.scheme.at
    items = request.headers[forge.header].split(at.split)
    place = next(number for number, old in enumerate(items) if old.startswith(at.prefix)) if first else len(items)
    return request.with_headers({forge.header: (at.split or "").join([*items[:place], item, *items[place:]])})


def other_prefix(forge: Forge) -> str | None:
    """The prefix of another scheme version, where the profile's prefix names one."""
    match = re.fullmatch(r"(\D*)(\d)(\W)", forge.scheme.at.prefix)
    return f"{match[1]}{'0' if match[2] != '0' else '9'}{match[3]}" if match else None
