"""Differences in how events are signed, located and retried."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from hookwright.contract import Contract, Location, Profile, pointer
from hookwright.contract.algebra import Algebra
from hookwright.diff.changes import Change, Verdict, transition

# Settings that a receiver must match exactly. Any change to one refuses every request.
_EXACT = (
    *("signature.algorithm", "signature.signs", "signature.encoding", "signature.key.decode"),
    *("timestamp.unit", "handshake.equals"),
)
_LOCATED = ("signature.at", "timestamp.at", "handshake.at", "handshake.echo")
_HARMLESS = ("signature.key.pattern", "event.test", "event.delivery_pattern", "retry.retry_after")
_UNCLEAR = ("retry.disable_after", "retry.stop_header", "retry.disable_on")
# Keys that say which endpoint gets which events and fields.
_ROUTING = ("url", "groups", "private", "filters", "opt_in", "management")


def compare_protocols(old: Contract, new: Contract) -> Iterator[Change]:
    for name in ("id", "type", "subtype", "time", "delivery", "retry_count"):
        yield from _compare_locations(f"event.{name}", getattr(old.fields, name), getattr(new.fields, name))
    if old.profile and new.profile:
        yield from _compare_signing(old.profile, new.profile)
        yield from _compare_delivery(old.profile, new.profile)
    elif old.profile:
        yield Change("breaking", "x-webhook", "the profile was removed: signing is no longer promised")
    elif new.profile:
        yield Change("unknown", "x-webhook", "a profile was added; the old contract does not say how it was signed")


def _compare_locations(key: str, old: tuple[Location, ...], new: tuple[Location, ...]) -> Iterator[Change]:
    before, after = ({_normal(at): at for at in side} for side in (old, new))
    yield from (Change("breaking", key, f"no longer in {at}") for same, at in before.items() if same not in after)
    yield from (Change("safe", key, f"now in {at}") for same, at in after.items() if same not in before)


def _compare_signing(old: Profile, new: Profile) -> Iterator[Change]:
    before, after = asdict(old), asdict(new)

    def changed(*keys: str) -> Iterator[tuple[str, Any, Any]]:
        for key in keys:
            was, now = (pointer.get(side, "/" + key.replace(".", "/")) for side in (before, after))
            if was != now:
                yield key, was, now

    for key, was, now in changed(*_EXACT):
        yield Change("safe" if was is None and key == "timestamp.unit" else "breaking", key, _became(was, now))
    for key, was, now in changed(*_LOCATED):
        was, now = (at and Location(**at) for at in (was, now))
        if not (was and now and _normal(was) == _normal(now)):
            # A time in a header of its own is ignored by a receiver that never knew of it.
            alone = key == "timestamp.at" and not was and now.header != old.signature.at.header
            yield Change("safe" if alone else "breaking", key, _became(*(at and _spelled(at) for at in (was, now))))
    for key, was, now in changed("signature.key.prefix"):
        yield Change("safe" if old.signature.key.decode == "text" else "breaking", key, _became(was, now))
    for key, was, now in changed("signature.multiple"):
        yield Change("breaking" if now else "safe", key, _became(was, now))
    for key, was, now in changed("timestamp.max_age", "timestamp.max_ahead"):
        yield Change("safe" if was is None or (now is not None and now < was) else "unknown", key, _became(was, now))
    for key, was, now in changed("event.id_pattern"):
        algebra, wide, narrow = Algebra({}), {"pattern": was or ""}, {"pattern": now or ""}
        yield Change("safe" if not was or algebra.covers(wide, algebra, narrow) else "unknown", key, _became(was, now))
    yield from (Change("safe", key, _became(was, now)) for key, was, now in changed(*_HARMLESS))
    yield from (Change("unknown", key, _became(was, now)) for key, was, now in changed(*_UNCLEAR))


def _compare_delivery(old: Profile, new: Profile) -> Iterator[Change]:
    if old.timeout != new.timeout:
        yield Change(_by_size(new.timeout, old.timeout), "timeout", _became(old.timeout, new.timeout))
    if old.max_body != new.max_body:
        yield Change(_by_size(old.max_body, new.max_body), "max_body", _became(old.max_body, new.max_body))
    for key in ("redirects", "compact_json"):
        was, now = getattr(old, key), getattr(new, key)
        if was != now:
            yield Change("breaking" if was else "safe", key, _became(was, now))
    yield from _compare_outcomes(old, new)
    if (old.retry.delays, old.retry.span) != (new.retry.delays, new.retry.span):
        was, now = (
            profile.retry.span if profile.retry.delays is None else profile.retry.delays for profile in (old, new)
        )
        verdict: Verdict = "safe"
        if old.retry.seconds and new.retry.delays == ():
            verdict = "breaking"
        elif new.retry.seconds < old.retry.seconds or (old.retry.delays == () and new.retry.seconds):
            verdict = "unknown"  # shorter outages lose events now; or duplicates come where there were none
        yield Change(verdict, "retry", transition("the schedule", was, now))
    for key in _ROUTING:
        if (was := old.data.get(key)) != (now := new.data.get(key)):
            yield Change("unknown", key, _became(was, now) + "; this decides what an endpoint gets")


def _compare_outcomes(old: Profile, new: Profile) -> Iterator[Change]:
    moved: dict[tuple[str, str], list[int]] = {}
    for status in range(100, 600):
        if (pair := (old.outcome(status), new.outcome(status)))[0] != pair[1]:
            moved.setdefault(pair, []).append(status)
    words = {"success": "a success", "retry": "retried", "final": "final", "unknown": "not stated"}
    for (was, now), statuses in moved.items():
        verdict: Verdict = "unknown"
        if was == "success" or (was == "retry" and now != "unknown"):
            verdict = "breaking"
        elif was == "unknown":
            verdict = "safe"
        answers = ", ".join(map(str, statuses[:5])) + (f" and {len(statuses) - 5} more" if len(statuses) > 5 else "")
        yield Change(verdict, "statuses", f"answer {answers}: was {words[was]}, is now {words[now]}")


def _by_size(room: float | None, need: float | None) -> Verdict:
    if room is None or need is None:
        return "unknown"
    return "safe" if need <= room else "breaking"


def _became(old: Any, new: Any) -> str:
    return transition("the value", old, new).removeprefix("the value ")


def _spelled(at: Location) -> str:
    return f"{at}, split at {at.split!r}" if at.split else str(at)


def _normal(at: Location) -> tuple[str | None, ...]:
    return (at.header and at.header.lower(), at.body, at.split, at.prefix)
