"""Tables of fields. A record that one event uses is on that event's page; the rest are on a page of their own."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from hookwright.contract import Contract
from hookwright.samples.search import plans_of
from hookwright_generators.docs.limits import limits_of
from hookwright_generators.docs.markdown import cell_code, text
from hookwright_generators.model import (
    ANY,
    Alias,
    ArrayOf,
    EventType,
    Field,
    MapOf,
    Model,
    Record,
    Scalar,
    TupleOf,
    Type,
    Union,
    declarations_of,
)

TYPES_PAGE = "types.md"


@dataclass(frozen=True, slots=True)
class Section:
    title: str  # empty for an event's own fields
    description: str
    rows: list[str]
    other_fields: str  # what members that are not listed hold, where the schema says


class Tables:
    def __init__(self, contract: Contract, model: Model) -> None:
        self._plans = plans_of(contract)
        self._inner: dict[Record, list[Record]] = {}
        self._used = {event.name: self._records_of(event) for event in model.events}
        counts = Counter(record for records in self._used.values() for record in records)
        self._shared = {record for record, count in counts.items() if count > 1}

    def of_event(self, event: EventType) -> list[Section]:
        own = [record for record in self._used[event.name] if record not in self._shared]
        anchors = _anchors(own[1:])
        sections = [self._section(record, anchors, "../" + TYPES_PAGE, titled=record is not own[0]) for record in own]
        if event.value:
            sections[0] = Section("", "", [], "")
            row = f"| the whole body | {self._type(event.value, anchors, '../' + TYPES_PAGE)} | yes | |"
            sections[0].rows.append(row)
        return sections

    def shared(self) -> list[Section]:
        return [self._section(record, {}, "", titled=True) for record in self._in_order]

    @cached_property
    def _in_order(self) -> list[Record]:
        return sorted(self._shared, key=lambda record: record.name)

    @cached_property
    def _shared_anchors(self) -> dict[Record, str]:
        return _anchors(self._in_order)

    def _records_of(self, event: EventType) -> list[Record]:
        """The event's record, then every other that its tables link to, nearest first."""
        found = _linked(event.types)
        seen = set(found)
        for record in found:  # grows as it is read
            if record not in self._inner:
                types = [*(member.type for member in record.fields), *filter(None, [record.extra])]
                self._inner[record] = _linked(types)
            found += [inner for inner in self._inner[record] if inner not in seen]
            seen.update(self._inner[record])
        return found

    def _section(self, record: Record, local: dict[Record, str], page: str, *, titled: bool) -> Section:
        rows = [self._row(member, local, page) for member in record.fields]
        extra = self._type(record.extra, local, page) if record.extra else ""
        return Section(record.name if titled else "", record.description if titled else "", rows, extra)

    def _row(self, member: Field, local: dict[Record, str], page: str) -> str:
        notes = [
            "**Deprecated.**" * member.deprecated,
            text(member.description),
            limits_of(member.schemas, self._plans),
        ]
        cells = [cell_code(member.key), self._type(member.type, local, page), "yes" if member.required else "no"]
        return f"| {' | '.join(cells)} | {' '.join(filter(None, notes))} |"

    def _type(self, type_: Type, local: dict[Record, str], page: str) -> str:
        def inner(other: Type) -> str:
            words = self._type(other, local, page)
            return f"({words})" if " or " in words else words

        match type_:
            case Scalar(values=()):
                return type_.kind + (f" ({text(type_.format)})" if type_.format else "")
            case Scalar():
                return " or ".join(cell_code(json.dumps(value, ensure_ascii=False)) for value in type_.values)
            case ArrayOf(item):
                return f"array of {inner(item)}"
            case MapOf(value):
                return "object" if value == ANY else f"object of {inner(value)}"
            case TupleOf(items):
                return f"array: {', then '.join(map(inner, items))}"
            case Union(members):
                return " or ".join(self._type(member, local, page) for member in members)
            case Alias():
                return self._type(type_.type, local, page)
        if type_ in self._shared:
            return f"[{text(type_.name)}]({page}#{self._shared_anchors[type_]})"
        return f"[{text(type_.name)}](#{local.get(type_, 'fields')})"


def _linked(types: Iterable[Type]) -> list[Record]:
    """The records that these types' cells link to. An alias is spelled out in its cell."""
    named = ([one] if isinstance(one, Record) else _linked([one.type]) for one in declarations_of(types, through=False))
    return list(dict.fromkeys(record for records in named for record in records))


def _anchors(records: list[Record]) -> dict[Record, str]:
    """The anchor that GitHub gives each record's heading: lower case, and numbered when it repeats."""
    seen, anchors = Counter(["fields"]), {}
    for record in records:
        anchor = record.name.lower()
        anchors[record] = f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1
    return anchors
