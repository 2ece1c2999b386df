"""Comparing two contracts: their protocols, their lists of events, and each event's payload."""

from collections import deque
from collections.abc import Iterator

from hookwright.contract import ANY_TYPE, Contract, Event, Schema, pointer
from hookwright.contract.algebra import identity
from hookwright.contract.merge import intersect
from hookwright.diff.changes import VERDICTS, Change
from hookwright.diff.examples import Examples
from hookwright.diff.protocol import compare_protocols
from hookwright.diff.schemas import Comparison, Finding, Step
from hookwright.samples.events import free_name, naming
from hookwright.samples.search import plans_of

_EVENTS_TRIED = 3  # for an example of a change that many events share
_MAX_EXAMPLES = 50  # for one event: each is a whole payload
_MAX_PLACES = 50_000  # compared in one event
_MAX_DEPTH = 200
Path = tuple[Step, ...]


def compare(old: Contract, new: Contract) -> list[Change]:
    """Every difference that matters to a receiver, those that break one first."""
    changes = list(compare_protocols(old, new))
    if old.events and new.events:
        changes += _compare_event_lists(old, new)
        changes += _Payloads(old, new).compare()
    elif old.events or new.events:
        changes.append(Change("unknown", "", "only one side has a schema, so payloads were not compared"))
    return sorted(changes, key=lambda change: VERDICTS.index(change.verdict))


def _compare_event_lists(old: Contract, new: Contract) -> Iterator[Change]:
    before, after = (dict.fromkeys(event.name for event in side.events) for side in (old, new))
    for name in before:
        if name not in after and ANY_TYPE not in after:
            message = "only the listed events are sent now" if name == ANY_TYPE else "the event was removed"
            yield Change("unknown" if name == ANY_TYPE else "breaking", "", message, [name])
    yield from (Change("safe", "", "the event was added", [name]) for name in after if name not in before)


class _Payloads:
    def __init__(self, old: Contract, new: Contract) -> None:
        self.old, self.new = old, new
        self.schemas = Comparison(plans_of(old).algebra, plans_of(new).algebra)
        self.examples = Examples(old, new)
        self.shared: dict[tuple[str, str], Change] = {}

    def compare(self) -> list[Change]:
        before, after = ({event.name: event for event in side.events} for side in (self.old, self.new))
        for name in after | before:
            was = before.get(name) or before.get(ANY_TYPE)
            now = after.get(name) or after.get(ANY_TYPE)
            if was and now:
                self._compare_event(free_name(self.new) if name == ANY_TYPE else name, name, was, now)
        return list(self.shared.values())

    def _compare_event(self, sent_as: str, name: str, old: Event, new: Event) -> None:
        found, subtle, dropped = self._walk(old.schema, new.schema)
        # A type that leaves an enum shared by several events is a change to the list of events, not to this one.
        names_at = {at.body for at in (*self.new.fields.type, *self.new.fields.subtype)}
        found = [(path, finding) for path, finding in found if finding.key or _place(path) not in names_at]
        sent = intersect(new.schema, naming(self.new, sent_as) if name != ANY_TYPE else True)
        suspect = any(finding.refused is not None for _, finding in found)
        # A proof is slow on a wide schema, and one payload shows that there is none.
        likeliest = next((one for one in found if one[1].certain and one[1].refused is not None), None)
        refuted = likeliest and self.examples.find(new, sent_as, *likeliest)
        proven = (subtle or suspect) and not refuted and self.schemas.old.covers(old.schema, self.schemas.new, sent)
        if subtle and not (suspect or proven or dropped):
            found.append(((), Finding("its branches or rules combine differently", old.schema)))
        examples = 0
        for path, finding in found:
            place = _place(path) + (pointer.join([finding.key]) if finding.key is not None else "")
            change = self.shared.setdefault((place, finding.message), Change("safe", place, finding.message))
            if name not in change.events[-1:]:
                change.events.append(name)
            if finding.refused is None or change.example:
                continue
            sure = finding.certain and all(step.key is not None for step in path)
            if proven and not finding.unchecked:
                continue
            if examples < _MAX_EXAMPLES and (len(change.events) <= _EVENTS_TRIED or change.verdict == "safe"):
                change.example = self.examples.find(new, sent_as, path, finding)
                examples += bool(change.example)
            if change.example or sure:
                change.verdict = "breaking"
            elif change.verdict == "safe":
                change.verdict = "unknown"

    def _walk(self, old: Schema, new: Schema) -> tuple[list[tuple[Path, Finding]], bool, bool]:
        """Each finding, at the shallowest place where the event meets it."""
        found: list[tuple[Path, Finding]] = []
        subtle = dropped = False
        seen = {(identity(old), identity(new))}
        pending: deque[tuple[Path, Schema, Schema]] = deque([((), old, new)])
        while pending:
            path, old, new = pending.popleft()
            level = self.schemas.level(old, new)
            found += [(path, finding) for finding in level.findings]
            subtle, dropped = subtle or level.subtle, dropped or level.dropped
            for step in level.steps:
                if (key := (identity(step.old), identity(step.new))) not in seen:
                    seen.add(key)
                    pending.append(((*path, step), step.old, step.new))
            if len(seen) > _MAX_PLACES or len(path) > _MAX_DEPTH:
                found.append(((), Finding("too large or too deep to compare in full", True, unchecked=True)))
                break
        return found, subtle, dropped


def _place(path: Path) -> str:
    return pointer.join("*" if step.any_key else step.key for step in path if step.key is not None)
