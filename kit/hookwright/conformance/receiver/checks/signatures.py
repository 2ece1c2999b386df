"""Right signatures that a careless verifier refuses."""

import os
import re
from collections.abc import Iterator
from functools import partial

from hookwright.conformance.receiver.forge import Forge, Signatures
from hookwright.conformance.receiver.model import Case, NotApplicable, Request, cases
from hookwright.conformance.receiver.signature_header import other_prefix, with_item, wrong_mac

MAX_SEARCH = 2000


def _require_lists(forge: Forge) -> None:
    if not (forge.scheme.multiple and forge.scheme.at.split):
        raise NotApplicable("The sender sends one signature only.")


@cases(
    "signature.several",
    "Finds the right signature among several",
    "must",
    why="While a secret is being rotated, the sender signs with each. Every event would be refused until it ends.",
    fix="Collect every signature in the header into a list, not a dictionary, and accept if any one matches.",
)
def several(forge: Forge) -> Iterator[Case]:
    _require_lists(forge)
    orders: dict[str, Signatures] = {
        "first of two": lambda mac: [mac, wrong_mac(mac)],
        "last of two": lambda mac: [wrong_mac(mac), mac],
        "second of three": lambda mac: [wrong_mac(mac), mac, wrong_mac(mac)],
        "last of three": lambda mac: [wrong_mac(mac), wrong_mac(mac), mac],
    }
    for place, signatures in orders.items():
        yield Case(f"the right signature as {place}", "accept", partial(forge.request, signatures=signatures))


@cases(
    "signature.other_version",
    "Passes over signatures of another version",
    "must",
    why="Senders that list versioned signatures add new versions beside the old.",
    fix="Ignore header items whose prefix you do not know.",
)
def other_version(forge: Forge) -> Iterator[Case]:
    _require_lists(forge)
    if not (prefix := other_prefix(forge)) or not prefix.startswith("v"):
        raise NotApplicable("The sender's signatures carry no version.")
    item = prefix + forge.encode_mac(os.urandom(64))
    for place in ("before", "after"):
        make = lambda first=place == "before": with_item(forge, forge.request(), item, first=first)  # noqa: E731
        yield Case(f"a {prefix}… item {place} the right signature", "accept", make)


@cases(
    "signature.any_value",
    "Accepts right signatures whatever characters they hold",
    "must",
    why="A share of real events would be refused, seemingly at random.",
    fix="Remove the prefix as a whole, not with lstrip or replace. Keep leading zeros. Use the profile's alphabet.",
)
def any_value(forge: Forge) -> Iterator[Case]:
    if forge.events.maker:
        raise NotApplicable("Finding such signatures would run --payload-cmd hundreds of times.")

    def search(pattern: str) -> Request:
        for _ in range(min(MAX_SEARCH, 2**24 // len(forge.request().body))):
            request = forge.request()
            if re.search(pattern, forge.right_signature(request)):
                return request
        raise NotApplicable("No event with such a signature was found.")

    encoding = forge.scheme.encoding
    shapes = {
        "hex": {"that starts with 0": "^0"},
        "base64": {"with + and /": r"\+.*/|/.*\+"},
        "base64url": {"with - and _": "-.*_|_.*-"},
    }[encoding]
    if shared := "".join(re.findall("[0-9a-f]" if encoding == "hex" else "[0-9A-Za-z]", forge.scheme.at.prefix)):
        shapes["that starts with a character of its prefix"] = f"^[{shared}]"
    for shape, pattern in shapes.items():
        yield Case(f"a right signature {shape}", "accept", partial(search, pattern))
