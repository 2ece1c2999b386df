"""Which of the types in a list belong to a webhook. Thousands may share one list, so each is read only once."""

from collections import Counter
from collections.abc import Callable, Collection, Container, Sequence
from functools import cached_property

from hookwright.contract.inference import gist, squashed
from hookwright.contract.tags import Value


class Listing:
    def __init__(self, values: Collection[Value]) -> None:
        self.values = dict.fromkeys(values)
        self.unclaimed: list[Value] = []  # those that are no webhook's key
        self.exclusive: list[Value] = []  # of those, the ones that only one webhook lists

    def alike(self, label: str) -> list[Value]:
        """The values that a key stands for, although it may spell them otherwise."""
        if label in self.values:
            return [label]
        return self._by_letters.get(squashed(label)) or self._by_gist.get(gist(label), [])

    @cached_property
    def _by_letters(self) -> dict[str, list[Value]]:
        return self._grouped(squashed)

    @cached_property
    def _by_gist(self) -> dict[str, list[Value]]:
        return self._grouped(gist)

    def _grouped(self, key: Callable[[Value], str]) -> dict[str, list[Value]]:
        groups: dict[str, list[Value]] = {}
        for value in self.values:
            groups.setdefault(key(value), []).append(value)
        return groups


def listings_of(lists: Sequence[Collection[Value]], claimed: Container[object] = ()) -> list[Listing]:
    """A listing for each webhook's list. `claimed` holds the webhooks' keys."""
    distinct = {id(values): values for values in lists}
    listings = {key: Listing(values) for key, values in distinct.items()}
    listers: Counter[Value] = Counter()
    for key, users in Counter(map(id, lists)).items():
        listers.update(dict.fromkeys(distinct[key], users))
    for listing in listings.values():
        listing.unclaimed = [value for value in listing.values if value not in claimed]
        listing.exclusive = [value for value in listing.unclaimed if listers[value] == 1]
    return [listings[id(values)] for values in lists]
