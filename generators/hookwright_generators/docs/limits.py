"""The bounds on each field, which the type model leaves out, as sentences."""

from hookwright.contract import Contract
from hookwright.samples.plans import Plan, Plans
from hookwright_generators.docs.markdown import cell_code
from hookwright_generators.model import ArrayOf, Model, Record, Type, without_null

_PHRASES = {
    "minimum": "at least {}",
    "exclusiveMinimum": "above {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "below {}",
    "multipleOf": "a multiple of {}",
    "minLength": "length at least {}",
    "maxLength": "length at most {}",
    "pattern": "matches {}",
    "minItems": "length at least {}",
    "maxItems": "length at most {}",
    "uniqueItems": "no item repeats",
}


def limits_of(model: Model, contract: Contract, plans: Plans) -> dict[tuple[Record, str], str]:
    """A sentence for each record's field that has bounds. Only those that hold wherever it is used are stated."""
    found: dict[tuple[Record, str], list[str]] = {}
    schemas = {event.name: event.schema for event in contract.events}
    pending: list[tuple[Type, Plan]] = [(event.record, plans(schemas[event.name])) for event in model.events]
    seen = set()
    while pending:
        type_, plan = pending.pop()
        type_, plan = without_null(type_)[0], _without_null(plan)
        if isinstance(type_, ArrayOf):
            pending.append((type_.item, plans(plan.flat.get("items", True))))
        elif isinstance(type_, Record) and (type_, plan) not in seen:
            seen.add((type_, plan))
            for member in type_.fields:
                inner = _without_null(plan.member(member.key))
                phrases = _phrases(inner)
                found[type_, member.key] = [one for one in found.get((type_, member.key), phrases) if one in phrases]
                pending.append((member.type, inner))
    sentences = {key: ", ".join(phrases) for key, phrases in found.items() if phrases}
    return {key: f"{sentence[0].upper()}{sentence[1:]}." for key, sentence in sentences.items()}


def _without_null(plan: Plan) -> Plan:
    if "oneOf" not in plan.flat and "anyOf" not in plan.flat:
        return plan
    others = [choice for choice in plan.choices or () if choice.kinds != ["null"] and choice.values != []]
    return others[0] if len(others) == 1 else plan


def _phrases(plan: Plan) -> list[str]:
    return [
        _PHRASES[key].format(cell_code(value) if key == "pattern" else value)
        for key, value in plan.flat.items()
        if key in _PHRASES and value is not False
    ]
