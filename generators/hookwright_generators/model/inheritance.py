"""Which records may extend the record that they narrow."""

from collections.abc import Iterator
from itertools import islice

from hookwright_generators.model.types import ANY, Alias, Record, Scalar, Type, Union

MAX_ANCESTORS = 16


def drop_unsound_bases(records: list[Record]) -> None:
    """Keep a base only where type checkers will agree. Dropping one can undo another, whose field relied on it."""
    for record in records:
        if any(islice(_bases(record), MAX_ANCESTORS, None)):
            record.base = None
    while unsound := [record for record in records if record.base and not _can_extend(record, record.base)]:
        for record in unsound:
            record.base = None


def _can_extend(record: Record, base: Record) -> bool:
    ours = {member.key: member for member in record.fields}
    return (
        record.extra == base.extra
        and record.extra in (None, ANY)
        and all(
            (own := ours.get(theirs.key)) and own.required >= theirs.required and _fits(own.type, theirs.type)
            for theirs in base.fields
        )
    )


def _fits(narrow: Type, wide: Type) -> bool:
    if narrow == wide or wide == ANY:
        return True
    if isinstance(narrow, Alias):
        return _fits(narrow.type, wide)
    if isinstance(wide, Alias):
        return _fits(narrow, wide.type)
    if isinstance(narrow, Union):
        return all(_fits(member, wide) for member in narrow.members)
    if isinstance(wide, Union):
        return any(_fits(narrow, member) for member in wide.members)
    if isinstance(narrow, Scalar) and isinstance(wide, Scalar):
        return narrow.kind == wide.kind and len(wide.values) != 1
    return isinstance(narrow, Record) and any(base is wide for base in _bases(narrow))


def _bases(record: Record) -> Iterator[Record]:
    while record.base:
        yield (record := record.base)
