"""A profile: one vendor's webhook protocol, as data. None or an empty tuple means that the profile does not say."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from hookwright.contract.location import Headers, Location, read_first

Status = int | str  # an exact code, or a class such as "5xx"
Outcome = Literal["success", "retry", "final", "unknown"]


@dataclass(frozen=True, slots=True)
class Key:
    prefix: str = ""
    decode: Literal["text", "base64", "hex"] = "text"
    pattern: str | None = None


@dataclass(frozen=True, slots=True)
class Signature:
    signs: str
    encoding: Literal["hex", "base64", "base64url"]
    at: Location
    algorithm: str = "hmac-sha256"
    key: Key = Key()
    multiple: bool = False

    @property
    def hash_name(self) -> str:
        return self.algorithm.removeprefix("hmac-")


@dataclass(frozen=True, slots=True)
class Timestamp:
    at: Location
    unit: Literal["s", "ms"] = "s"
    max_age: float | None = None
    max_ahead: float | None = None

    @property
    def per_second(self) -> int:
        return 1000 if self.unit == "ms" else 1


@dataclass(frozen=True, slots=True)
class EventFields:
    """Where a request says which event it carries."""

    id: tuple[Location, ...] = ()
    id_pattern: str | None = None
    type: tuple[Location, ...] = ()
    subtype: tuple[Location, ...] = ()
    time: tuple[Location, ...] = ()
    delivery: tuple[Location, ...] = ()
    delivery_pattern: str | None = None
    retry_count: tuple[Location, ...] = ()  # sent on retries only, counting from 1
    test: str | None = None
    dotted_types: frozenset[str] = frozenset()  # the schema's types that have a dot of their own

    def read_id(self, headers: Headers, payload: Any) -> str | None:
        return read_first(self.id, headers, payload)

    def read_name(self, headers: Headers, payload: Any) -> str | None:
        """The event's name: its type, then a dot and its subtype where it has one."""
        kind = read_first(self.type, headers, payload)
        subtype = read_first(self.subtype, headers, payload)
        return f"{kind}.{subtype}" if kind and subtype else kind

    def split_name(self, name: str) -> tuple[str, str | None]:
        """The type and the subtype. The first dot parts them, unless it belongs to a known type."""
        if not self.subtype:
            return name, None
        kind = name
        while "." in kind and kind not in self.dotted_types:
            kind = kind.rpartition(".")[0]
        return kind, name[len(kind) + 1 :] or None


@dataclass(frozen=True, slots=True)
class Retry:
    delays: tuple[float, ...] | None = None  # () means never
    span: float | None = None  # how long retries last, for vendors that publish no delays
    statuses: tuple[Status, ...] = ()
    final: tuple[Status, ...] = ()
    disable_after: int | None = None
    disable_on: tuple[int, ...] = ()
    retry_after: bool | None = None
    stop_header: Mapping[str, str] = field(default_factory=dict)  # an answer with one of these ends retries

    @property
    def seconds(self) -> float:
        """How long after the first attempt a retry may still come."""
        return max(self.span or 0, sum(self.delays or ()))


@dataclass(frozen=True, slots=True)
class Handshake:
    """A signed request whose `at` holds `equals` is no event: it is answered with the text at `echo`."""

    at: Location
    equals: str
    echo: Location

    def answer(self, headers: Headers, payload: Any) -> str | None:
        return self.echo.read(headers, payload) if self.at.read(headers, payload) == self.equals else None


@dataclass(frozen=True, slots=True)
class Profile:
    name: str
    data: Mapping[str, Any]  # the merged JSON; keys that only a dispatcher needs are read from here
    signature: Signature
    timestamp: Timestamp | None = None
    event: EventFields = EventFields()
    retry: Retry = field(default_factory=Retry)
    handshake: Handshake | None = None
    timeout: float | None = None
    success: tuple[Status, ...] = ()
    redirects: bool | None = None
    max_body: int | None = None
    compact_json: bool = False

    @classmethod
    def from_data(cls, name: str, data: Mapping[str, Any]) -> "Profile":
        """Build a profile from JSON that `profile.schema.json` has accepted."""
        signature = _fields(data["signature"])
        signature["key"] = Key(**signature.get("key", {}))
        parts: dict[str, Any] = {key: _frozen(data[key]) for key in _PLAIN_KEYS if key in data}
        if "timestamp" in data:
            parts["timestamp"] = Timestamp(**_fields(data["timestamp"]))
        if "handshake" in data:
            parts["handshake"] = Handshake(**_fields(data["handshake"]))
        return cls(
            name,
            data,
            Signature(**signature),
            event=EventFields(**_fields(data.get("event", {}))),
            retry=Retry(**_fields(data.get("retry", {}))),
            **parts,
        )

    @property
    def title(self) -> str:
        return str(self.data.get("title", self.name))

    @property
    def signs_id(self) -> bool:
        """Whether the signature covers the event id. If not, whoever replays a request can change the id."""
        return bool(self.event.id) and (self.event.id[0].body is not None or "{id}" in self.signature.signs)

    def outcome(self, status: int) -> Outcome:
        """What a sender makes of an answer. An exact code beats a class."""
        success, retry = self.success or ("2xx",), self.retry
        for wanted in (status, f"{status // 100}xx"):
            if wanted in success:
                return "success"
            if wanted in retry.final or wanted in retry.disable_on:
                return "final"
            if wanted in retry.statuses:
                return "retry"
        return "unknown"


_PLAIN_KEYS = ("timeout", "success", "redirects", "max_body", "compact_json")


def _fields(data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: Location(**value) if key in ("at", "echo") else _frozen(value) for key, value in data.items()}


def _frozen(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(Location(**item) if isinstance(item, dict) else item for item in value)
    return value
