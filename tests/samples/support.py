"""Small contracts, an independent judge, and random schemas, for the tests of samples, diff and docs."""

import json
from itertools import count

import jsonschema
from hypothesis import strategies as st

from hookwright.contract import load_contract

_numbers = count()


def event(data, name="thing.made", **envelope):
    properties = {"type": {"const": name}, "data": data, **envelope}
    return {"type": "object", "properties": properties, "required": list(properties)}


def save(folder, schema):
    path = folder / f"schema-{next(_numbers)}.json"
    path.write_text(json.dumps(schema))
    return path


def contract_of(folder, schema, profile=None):
    return load_contract(save(folder, schema), profile)


def is_valid(schema, value):
    """The verdict of a library that takes no part in making samples, on the schema as it was written."""
    kind = jsonschema.validators.validator_for(schema)
    return kind(schema, format_checker=kind.FORMAT_CHECKER).is_valid(value)


NAMES = st.sampled_from("abc")
TYPES = st.sampled_from(["null", "boolean", "integer", "number", "string", "array", "object"])
SCALARS = st.sampled_from([None, True, False, 0, 1, 2, 6, -3, 1.5, "", "a", "ab", "bbb"])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3), max_leaves=5
)
_SIZES = st.integers(0, 3)
_PLAIN = {
    "type": TYPES | st.lists(TYPES, min_size=1, max_size=3, unique=True),
    "enum": st.lists(SCALARS, min_size=1, max_size=3, unique=True),
    "const": SCALARS,
    "pattern": st.sampled_from(["^a", "b$", "^[ab]+$"]),
    "required": st.lists(NAMES, max_size=2, unique=True),
    "multipleOf": st.sampled_from([2, 3, 0.5]),
    "uniqueItems": st.just(True),
    "dependentRequired": st.just({"a": ["b"]}),
    **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "minLength", "maxLength"], _SIZES),
    **dict.fromkeys(["minItems", "maxItems", "minProperties", "maxProperties"], _SIZES),
}


def _some_of(keywords):
    pairs = st.one_of([st.tuples(st.just(key), values) for key, values in keywords.items()])
    return st.lists(pairs, min_size=1, max_size=3).map(dict)


def _nested(inner):
    several = st.lists(inner, min_size=1, max_size=3)
    nested = {
        **dict.fromkeys(["allOf", "anyOf", "oneOf", "prefixItems"], several),
        **dict.fromkeys(["not", "items", "contains", "additionalProperties"], inner | st.just(False)),
        **dict.fromkeys(["properties", "patternProperties"], st.dictionaries(NAMES, inner, min_size=1, max_size=2)),
    }
    conditional = st.fixed_dictionaries({"if": inner, "then": inner}, optional={"else": inner})
    return st.builds(lambda a, b: a | b, _some_of(nested) | conditional, _some_of(_PLAIN) | st.just({}))


SCHEMAS = st.recursive(_some_of(_PLAIN), _nested, max_leaves=6)
