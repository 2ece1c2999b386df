"""The JavaScript that n8n, Node-RED and Zapier workflows share.

    script = Script(contract, options)           # allowance=SECONDS widens the freshness window into the past
    script.source("signed", "freshness")         # the source of these steps and all they need, once each
    script.branches                              # the branches' labels; "other" is number len(branches)
    script.patterns                              # label → regular expression, for branches that take several names
    script.warnings                              # keywords that `validate` cannot enforce, for Output.warnings
    literal(value)                               # any JSON value as JavaScript

The source only declares constants and functions: put your own lines after it. It needs `Buffer` and nothing else
from the platform, is ASCII, and holds no `{{`, `}}` or backtick. Below, `headers` is an object with names in any
letter case, `body` is a Buffer of the raw bytes, and a refusal is `{code, reason}`, to be answered with 401. Its code
is "missing", "malformed", "wrong" or "stale".

signed     readSigned(headers, body) -> {refusal} or {refusal: null, bytes, signatures, timestamp}
compare    checkSignature(signatures, macs) -> null or a refusal. `macs` lists the HMAC of `bytes` under each secret,
           as hex text if the profile's encoding is hex, else as base64 or base64url text.
freshness  checkFreshness(timestamp, nowMs = Date.now()) -> null or a refusal. Null where the profile has no window.
verify     verifyRequest(crypto, secrets, headers, body, nowMs = Date.now()) -> null or a refusal: the three steps
           above, where Node's crypto module is at hand. Throws if a secret is empty or in the wrong form.
event      readEvent(headers, body) -> {id, name, handshake, isJson, payload, text}. `id` and `name` are text or null;
           `handshake` is the text to answer with, or null for an event; `payload` is null if the body is not JSON.
           `payload` rounds integers beyond 2^53 and `id` does not; forward `text`, which keeps every digit.
route      route(name) -> a branch's number; BRANCHES holds the labels.
validate   validate(payload, name) -> up to 20 of {pointer, keyword, message}. Empty for an event that was not chosen.
           Formats are not checked.
"""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from hookwright.contract import Contract, pointer
from hookwright.contract.location import Location
from hookwright.contract.model import ANY_TYPE
from hookwright_generators import Options
from hookwright_generators.javascript import routing
from hookwright_generators.javascript.literals import json_text, literal
from hookwright_generators.javascript.schemas import SchemaTable

__all__ = ["Script", "Step", "literal"]

Step = Literal["signed", "compare", "freshness", "verify", "event", "route", "validate"]

_NEEDS = {
    "signed": ("locations",),
    "verify": ("locations", "signed", "compare", "freshness"),
    "event": ("locations",),
}


class Script:
    """The JavaScript for one contract and one choice of events."""

    def __init__(self, contract: Contract, options: Options | None = None, *, allowance: float = 0) -> None:
        self._contract = contract
        self._options = options or Options()
        self._allowance = allowance
        self.branches = routing.branches(contract, self._options)
        self.patterns = routing.wide_branches(contract, self._options)

    @property
    def warnings(self) -> list[str]:
        return list(self._schemas[0].warnings)

    def source(self, *steps: Step) -> str:
        parts = dict.fromkeys(part for step in steps for part in (*_NEEDS.get(step, ()), step))
        constants = [f"const {name} = {value};\n" for part in parts for name, value in self._constants(part).items()]
        code = [(Path(__file__).with_name("parts") / f"{part}.js").read_text("ascii") for part in parts]
        return "\n".join(["".join(constants), *code])

    def _constants(self, part: str) -> dict[str, str]:
        if part != "validate":
            return {name: literal(value) for name, value in self._settings(part).items()}
        table, numbers = self._schemas
        return {
            "EVENT_SCHEMAS": _lines([literal(pair) for pair in numbers.items() if pair[0] != ANY_TYPE]),
            "HAS_SUBTYPES": literal(bool(self._contract.fields.subtype)),
            "ANY_EVENT_SCHEMA": literal(numbers.get(ANY_TYPE)),
            "SCHEMAS": _lines([json_text(schema) for schema in table.entries]),
        }

    def _settings(self, part: str) -> dict[str, Any]:
        if part == "route":
            return {"BRANCHES": self.branches, "BRANCH_PATTERNS": list(map(self.patterns.get, self.branches))}
        profile, fields = self._contract.require_profile(), self._contract.fields
        scheme, window, handshake = profile.signature, profile.timestamp, profile.handshake
        before, _, after = scheme.signs.partition("{body}")
        signed = {
            "at": _place(scheme.at),
            "before": before,
            "after": after,
            "timeAt": window and _place(window.at),
            "idAt": _place(profile.event.id[0]) if "{id}" in scheme.signs else None,
        }
        limits = {
            "perSecond": window.per_second if window else 1,
            "maxAge": window and window.max_age,
            "maxAhead": window and window.max_ahead,
            "allowance": self._allowance,
        }
        places: dict[str, Any] = {name: list(map(_place, getattr(fields, name))) for name in ("id", "type", "subtype")}
        if handshake:
            places["handshake"] = {
                "at": _place(handshake.at),
                "equals": handshake.equals,
                "echo": _place(handshake.echo),
            }
        settings: dict[str, dict[str, Any]] = {
            "locations": {},
            "signed": {"SIGNED": signed},
            "compare": {"ENCODING": scheme.encoding},
            "freshness": {"WINDOW": limits},
            "verify": {"HMAC": {"hash": scheme.hash_name, "decode": scheme.key.decode, "prefix": scheme.key.prefix}},
            "event": {"FIELDS": places},
        }
        return settings[part]

    @cached_property
    def _schemas(self) -> tuple[SchemaTable, dict[str, int]]:
        table = SchemaTable(self._contract.resolve)
        events = self._contract.select(self._options.events)
        return table, {event.name: table.add(event.name, event.schema) for event in events}


def _place(location: Location) -> dict[str, Any]:
    if not location.header:
        return {"body": pointer.split(location.body or "")}
    place = {"header": location.header, "split": location.split, "prefix": location.prefix}
    return {key: value for key, value in place.items() if value}


def _lines(items: list[str]) -> str:
    return "[\n" + "".join(f"  {item},\n" for item in items) + "]" if items else "[]"
