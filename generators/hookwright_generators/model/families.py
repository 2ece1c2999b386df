"""Names for events, and for the inline members that several of them share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile

from hookwright.contract import ANY_TYPE, Event, Schema
from hookwright_generators.model.names import pascal, words
from hookwright_generators.model.types import Path

ENVELOPE = "Event"


def event_path(event: Event) -> Path:
    return ("AnyEvent" if event.name == ANY_TYPE else pascal(event.name) + "Event",)


def shared_members(events: Sequence[Event]) -> Iterator[tuple[Schema, Path]]:
    """Where one schema serves `sub.created` and `sub.updated`, its `data` is `SubEventData`, and not either's own."""
    members: dict[int, tuple[str, Schema, dict[str, Event]]] = {}
    for event in events:
        for key, member in _members(event.schema):
            members.setdefault(id(member), (key, member, {}))[2][event.name] = event
    shared = [(key, member, list(users.values())) for key, member, users in members.values() if len(users) > 1]
    paths = [(_family(users, len(events)), pascal(key)) for key, _, users in shared]
    uses = Counter(paths)
    for (_, member, users), path in zip(shared, paths, strict=True):
        yield member, path if path[0] and uses[path] == 1 else (*event_path(users[0]), path[1])


def _family(users: list[Event], total: int) -> str:
    columns = zip(*(words(event.name) for event in users), strict=False)
    if prefix := [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]:
        return pascal(" ".join(prefix)) + "Event"
    return ENVELOPE if len(users) == total else ""


def _members(schema: Schema) -> Iterator[tuple[str, Schema]]:
    if isinstance(schema, dict):
        yield from schema.get("properties", {}).items()
        for part in schema.get("allOf", ()):
            yield from _members(part)
