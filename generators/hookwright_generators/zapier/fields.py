"""An event's output fields, spelled as Zapier spells them: `parent__child`, and `lines[]price` inside a list."""

from collections import deque
from collections.abc import Iterator

from hookwright_generators.model import NULL, ArrayOf, EventType, Record, Scalar, Type, alternatives

# Listing a field only gives it a type: Zapier offers all that an event holds. The shallowest are listed first.
MAX_FIELDS = 300
MAX_VISITS = 10 * MAX_FIELDS


def output_fields(event: EventType) -> dict[str, str]:
    """Each field's Zapier type. It is empty where there are several, and ends in `[]` for a list of plain values."""
    pending: deque[tuple[str, tuple[Type, ...], frozenset[Record]]] = deque()
    pending.append(("payload", (event.value,), frozenset()) if event.value else ("", event.types, frozenset()))
    fields: dict[str, str] = {}
    for _ in range(MAX_VISITS):
        if not pending or len(fields) == MAX_FIELDS:
            break
        key, types, above = pending.popleft()
        forms = _forms(types)
        items = _forms(tuple(form.item for form in forms if isinstance(form, ArrayOf)))
        if (kind := _kind(forms)) is not None:
            fields[key] = kind
        elif (kind := _kind(items)) is not None:
            fields[key] = kind + "[]"
        for prefix, holders in ((key and key + "__", forms), (key + "[]", items)):
            records = [form for form in holders if isinstance(form, Record) and form not in above]
            pending += ((prefix + name, inner, above.union(records)) for name, inner in _members(records))
    return fields


def _forms(types: tuple[Type, ...]) -> list[Type]:
    return [form for type_ in types for form in alternatives(type_) if form != NULL]


def _members(records: list[Record]) -> Iterator[tuple[str, tuple[Type, ...]]]:
    members: dict[str, tuple[Type, ...]] = {}
    for member in (member for record in records for member in record.fields if member.key):
        members[member.key] = (*members.get(member.key, ()), member.type)
    yield from members.items()


def _kind(forms: list[Type]) -> str | None:
    kinds = {
        "datetime" if form.kind == "string" and form.format == "date-time" else form.kind
        for form in forms
        if isinstance(form, Scalar)
    }
    if not kinds:
        return None
    return kinds.pop() if len(kinds) == 1 and "any" not in kinds else ""
