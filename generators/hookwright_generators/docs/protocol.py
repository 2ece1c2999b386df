"""A profile in words, and a signed request that customers can test their code against."""

import base64
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from random import Random

from hookwright.bodies import encode
from hookwright.contract import ANY_TYPE, Contract, Location
from hookwright.contract.patterns import from_pattern
from hookwright.outgoing import request_headers, stamp
from hookwright.samples import NoSample, default_name, sample
from hookwright.samples.events import bare_payload
from hookwright.signing import Signer
from hookwright.text import counted
from hookwright_generators.docs.markdown import cell_code, code

_EXAMPLE_KEY = b"an-example-and-no-secret"
_EXAMPLE_TIME = 1_769_904_000  # 2026-02-01, just after the times in samples
_LONGEST_BODY = 1500


@dataclass(frozen=True, slots=True)
class WorkedExample:
    secret: str
    time: int
    request: str  # the headers, a blank line, and the body


def worked_example(contract: Contract, name: str | None) -> WorkedExample | None:
    if (profile := contract.profile) is None:
        return None
    name = name if name and name != ANY_TYPE else default_name(contract)
    try:
        payload = sample(contract, name, variant="minimal")
    except NoSample:
        payload = None
    if payload is None or len(encode(payload)) > _LONGEST_BODY:
        payload = bare_payload(contract, name, Random(0))
    if profile.timestamp and profile.timestamp.at.body:
        stamp(profile, payload, now=_EXAMPLE_TIME)
    key, fields, body = profile.signature.key, contract.fields, encode(payload)
    spelled = {
        "text": _EXAMPLE_KEY.decode(),
        "hex": _EXAMPLE_KEY.hex(),
        "base64": base64.b64encode(_EXAMPLE_KEY).decode(),
    }
    secret = key.prefix + spelled[key.decode]
    headers = request_headers(
        Signer(profile, secret),
        body,
        event_id=fields.read_id({}, payload) or _example_id(fields.id_pattern, "evt"),
        name=name,
        delivery_id=_example_id(fields.delivery_pattern, "whd"),
        now=_EXAMPLE_TIME,
    )
    lines = [f"{header}: {value}" for header, value in headers.items()]
    return WorkedExample(secret, _EXAMPLE_TIME, "\n".join([*lines, "", body.decode()]))


def _example_id(pattern: str | None, prefix: str) -> str:
    return from_pattern(pattern or prefix + "_[0-9a-f]{24}", 28, Random(prefix)) or prefix


def place(at: Location, as_code: Callable[[object], str] = code) -> str:
    if not at.header:
        return f"the body at {as_code(at.body)}"
    words = f"the header {as_code(at.header)}"
    if at.split:
        separator = "spaces" if at.split == " " else as_code(at.split)
        words += f" (a list separated by {separator})"
    return words + (f", after {as_code(at.prefix)}" if at.prefix else "")


def places(locations: Iterable[Location]) -> str:
    return "; also ".join(place(at, cell_code) for at in locations)


def duration(seconds: float) -> str:
    """Exactly, in the largest units: 90 is "1 minute 30 seconds"."""
    words = []
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        count, seconds = divmod(seconds, size)
        words += [counted(int(count), unit)] if count else []
    if seconds or not words:
        words.append(f"{seconds:g} second{'s' * (seconds != 1)}")
    return " ".join(words)


def listed(values: Iterable[object]) -> str:
    *others, last = map(code, values)
    return f"{', '.join(others)} or {last}" if others else last


FILTERS: dict[str, Callable[..., str]] = {"place": place, "places": places, "duration": duration, "listed": listed}
