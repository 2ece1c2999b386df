"""Giving a payload another event id, in a form that its schema allows."""

import re
import string
from collections.abc import Iterator
from random import Random
from typing import Any

from hookwright.contract import Contract, pointer
from hookwright.contract.patterns import from_pattern
from hookwright.samples.plans import Plan
from hookwright.samples.plausible import Subject
from hookwright.samples.scalars import bounds
from hookwright.samples.search import accepts, plans_of
from hookwright.samples.values import Maker, Stuck, TooLarge

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_SAFE_INTEGER = 2**53 - 1  # the largest that JavaScript reads exactly


def faults_of(contract: Contract, name: str, payload: Any) -> set[tuple[str, str]]:
    if contract.find(name) is None or accepts(contract, name, payload):
        return set()
    return {(fault.pointer, fault.keyword) for fault in contract.validate(payload, name)}


def give_id(contract: Contract, name: str, payload: Any, random: Random, known: set[tuple[str, str]]) -> str | None:
    """Put a new id in the body, adding no fault to those `known`. Returns it, or None if the schema allows no other."""
    places = [at.body for at in contract.fields.id if at.body]
    if not places or not isinstance(payload, dict):
        return None
    old = pointer.get(payload, places[0])
    for new in _candidates(contract, name, places[0], old, random):
        if new != old and new != "" and type(new) in (str, int):
            if try_put(contract, name, payload, dict.fromkeys(places, new), known):
                return str(new)
            if len(places) > 1 and try_put(contract, name, payload, {places[0]: new}, known):
                return str(new)
    return None


def try_put(contract: Contract, name: str, payload: Any, changes: dict[str, Any], known: set[tuple[str, str]]) -> bool:
    """Make changes in place, unless they would add a fault."""
    trial = dict(payload)
    for place, value in changes.items():
        parent = trial
        for step in pointer.split(place)[:-1]:  # copy only what lies on the way
            if isinstance(parent, dict) and isinstance(parent.get(step), dict):
                parent[step] = dict(parent[step])
                parent = parent[step]
        pointer.put(trial, place, value)
    if not faults_of(contract, name, trial) <= known:
        return False
    payload.update(trial)
    return True


def _candidates(contract: Contract, name: str, place: str, old: Any, random: Random) -> Iterator[Any]:
    """Ids that are unlikely to have been seen before, those most like the old one first."""
    subject = Subject(random)
    if (pattern := contract.fields.id_pattern) and (text := from_pattern(pattern, 32, random)):
        yield int(text) if type(old) is int and text.isdecimal() else text
    if type(old) is int:
        small = field_plan(contract, name, place).flat.get("format") == "int32"
        yield random.randint(10**6, 2**31 - 1) if small else random.randint(10**12, _SAFE_INTEGER)
    elif isinstance(old, str) and _UUID.fullmatch(old):
        yield subject.uuid().upper() if old.isupper() else subject.uuid()
    elif isinstance(old, str) and old.isdecimal():
        yield str(random.randint(10**15, 10**16 - 1))
    else:
        prefix = re.match("[A-Za-z]+[_-]", old) if isinstance(old, str) else None
        yield (prefix[0] if prefix else "evt_") + subject.hex(24)
    plan = field_plan(contract, name, place)
    if type(old) is int:
        low, high = map(int, bounds(plan.flat, 1, _SAFE_INTEGER))
        yield from (random.randint(low, max(low, high)) for _ in range(3))
    elif "pattern" in plan.flat:
        length = int(min(max(plan.flat.get("minLength", 0), 32), plan.flat.get("maxLength", 32)))
        yield from (from_pattern(plan.flat["pattern"], length, random, exact=True) for _ in range(5))
    elif "maxLength" in plan.flat or "minLength" in plan.flat:
        length = int(max(min(plan.flat.get("maxLength", 32), 32), plan.flat.get("minLength", 0)))
        yield "".join(random.choices(string.ascii_letters + string.digits, k=length))
    if isinstance(old, str):  # keeps the frame of a URN, a URL or an address
        yield re.sub(r"(?<=[:/])[\w-]+$|^[\w.]+(?=@)", subject.hex(24), old, count=1)
    for _ in range(20):
        try:
            yield Maker(random, "typical", careful=True, reach=0, steps=2000, wild=True).make(plan, "/id", subject)
        except (Stuck, TooLarge):
            return


def field_plan(contract: Contract, name: str, place: str) -> Plan:
    """The plan of the field at a pointer. Where there are branches on the way, the first is followed."""
    plans, event = plans_of(contract), contract.find(name)
    plan = plans(event.schema if event else True)
    for step in pointer.split(place):
        while step not in plan.flat.get("properties", ()) and plan.choices:
            plan = plan.choices[0]
        plan = plan.member(step)
    return plan
