"""Which events an endpoint gets, and which of their fields. No I/O."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from hookwright.contract import ANY_TYPE, Contract, Location, matches
from hookwright.dispatch.errors import Invalid, check_text
from hookwright.text import suggestion

MAX_PATTERNS = 1000
MAX_FILTER_VALUES = 10_000


@dataclass(frozen=True, slots=True)
class Subscription:
    events: tuple[str, ...]  # types, patterns and groups; ("*",) is everything that is not private
    filters: Mapping[str, tuple[str, ...]]
    opt_in: tuple[str, ...]

    def to_json(self) -> str:
        return json.dumps({"events": self.events, "filters": self.filters, "opt_in": self.opt_in})

    @staticmethod
    @lru_cache(maxsize=1024)
    def from_json(text: str) -> "Subscription":
        data = json.loads(text)
        filters = {name: tuple(values) for name, values in data["filters"].items()}
        return Subscription(tuple(data["events"]), filters, tuple(data["opt_in"]))


class Router:
    def __init__(self, contract: Contract) -> None:
        self._contract = contract
        data = contract.require_profile().data
        self.groups: Mapping[str, list[str]] = data.get("groups", {})
        self.filters: Mapping[str, Any] = data.get("filters", {})
        self.opt_in: Mapping[str, Any] = data.get("opt_in", {})
        self._private: list[str] = data.get("private", [])
        self._filters_for = lru_cache(maxsize=4096)(self._find_filters)
        self.subscribes = lru_cache(maxsize=4096)(self._subscribes)

    def _covers(self, patterns: Iterable[str], name: str) -> bool:
        return any(matches(each, name) for pattern in patterns for each in self.groups.get(pattern, [pattern]))

    def is_private(self, name: str) -> bool:
        return self._covers(self._private, name)

    def _subscribes(self, patterns: tuple[str, ...], name: str) -> bool:
        return name in patterns or (not self.is_private(name) and self._covers(patterns, name))

    def _find_filters(self, name: str) -> dict[str, Location]:
        rules = self.filters.items()
        return {key: Location(body=rule["at"]) for key, rule in rules if self._covers(rule["events"], name)}

    def filtered_values(self, name: str, payload: Any) -> dict[str, str | None]:
        """An event's value for each filter that applies to it."""
        return {key: at.read({}, payload) for key, at in self._filters_for(name).items()}

    def unset_filters(self, patterns: tuple[str, ...], filters: Mapping[str, Any]) -> list[str]:
        """Filters with no values chosen, which keep back events that the patterns ask for."""
        names = [event.name for event in self._contract.events if self._subscribes(patterns, event.name)]
        return sorted({key for name in names for key in self._filters_for(name) if not filters.get(key)})

    def wants(self, subscription: Subscription, name: str, values: Mapping[str, str | None]) -> bool:
        if name == self._contract.fields.test:
            return True
        return self.subscribes(subscription.events, name) and all(
            value in subscription.filters.get(key, ()) for key, value in values.items()
        )

    def subscription(
        self, events: Iterable[str], filters: Mapping[str, Iterable[str | int]], opt_in: Iterable[str]
    ) -> Subscription:
        """Check an owner's choices against the contract."""
        patterns = _texts(events, "events", MAX_PATTERNS) or (ANY_TYPE,)
        names = [event.name for event in self._contract.events]
        for pattern in patterns if names and ANY_TYPE not in names else ():
            if not any(self._subscribes((pattern,), name) for name in names):
                private = [name for name in names if self._covers([pattern], name)]
                advice = f" Name {private[0]} in full: it is private." if private else ""
                advice = advice or suggestion(pattern, [*names, *self.groups])
                raise Invalid(f"no event of {self._contract.title} matches {pattern!r}.{advice}", "events")
        if not isinstance(filters, Mapping):
            raise Invalid("the filters must map each filter's name to a list of values.", "filters")
        chosen = _texts(opt_in, "opt_in", MAX_PATTERNS)
        for field, asked, known in (("filters", filters, self.filters), ("opt_in", chosen, self.opt_in)):
            for key in asked:
                if key not in known:
                    raise Invalid(f"{key!r} is not among the contract's {field}: {', '.join(known) or 'none'}.", field)
        values = {key: _texts(each, "filters", MAX_FILTER_VALUES) for key, each in filters.items()}
        return Subscription(patterns, {key: each for key, each in values.items() if each}, tuple(sorted(chosen)))


def _texts(values: Iterable[str | int], field: str, limit: int) -> tuple[str, ...]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise Invalid(f"the {field} must be given as a list.", field)
    texts = tuple(dict.fromkeys(check_text(str(value) if type(value) is int else value, field) for value in values))
    if len(texts) > limit:
        raise Invalid(f"the {field} may list at most {limit:,} values.", field)
    return texts
