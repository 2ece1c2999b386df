import copy
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hookwright.contract import load_contract
from hookwright.diff import compare
from tests.samples.support import SCHEMAS, VALUES, contract_of, event, is_valid, save

TEXT, WHOLE, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
CLOSED = {"additionalProperties": False}


def record(required="", **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def tagged(tag, **properties):
    return record("k", k={"const": tag}, **properties)


def tree(leaf):
    return record(value=leaf, children={"type": "array", "items": {"$ref": "#/properties/data"}})


# The old schema, the new one, and the place of the one breaking change
BREAKING = {
    "required field removed": (record("a", a=TEXT), record(), "/data/a"),
    "required field made optional": (record("a", a=TEXT), record(a=TEXT), "/data/a"),
    "null allowed": (TEXT, {"type": ["string", "null"]}, "/data"),
    "null allowed by a union": (TEXT, {"oneOf": [TEXT, NULL]}, "/data"),
    "integer to number": (WHOLE, {"type": "number"}, "/data"),
    "type changed": (WHOLE, TEXT, "/data"),
    "enum value added": ({"enum": ["a"]}, {"enum": ["a", "b"]}, "/data"),
    "enum dropped": (TEXT | {"enum": ["a"]}, TEXT, "/data"),
    "bound loosened": (TEXT | {"maxLength": 10}, TEXT | {"maxLength": 500}, "/data"),
    "format dropped": (TEXT | {"format": "uuid"}, TEXT, "/data"),
    "pattern widened": (TEXT | {"pattern": "^[a-c]+$"}, TEXT | {"pattern": "^[a-z]+$"}, "/data"),
    "field added to a closed object": (record() | CLOSED, record(a=TEXT) | CLOSED, "/data/a"),
    "object opened": (record() | CLOSED, record(), "/data"),
    "items widened": ({"type": "array", "items": WHOLE}, {"type": "array", "items": {"type": "number"}}, "/data/*"),
    "map widened": (record() | {"additionalProperties": TEXT}, record(), "/data/*"),
    "branch added": ({"oneOf": [tagged("a")]}, {"oneOf": [tagged("b"), tagged("a")]}, "/data"),
    "inside a branch": (
        {"oneOf": [tagged("a", x=TEXT), tagged("b", x=WHOLE)]},
        {"oneOf": [tagged("b", x=TEXT), tagged("a", x=TEXT)]},
        "/data/x",
    ),
    "overlap allowed": (
        WHOLE | {"oneOf": [{"minimum": 5}, {"maximum": 9}]},
        WHOLE | {"anyOf": [{"minimum": 5}, {"maximum": 9}]},
        "",
    ),
    "condition dropped": (
        record(a=TEXT) | {"if": {"required": ["a"]}, "then": {"required": ["b"]}},
        record(a=TEXT),
        "/data",
    ),
    "recursive": (tree(WHOLE), tree({"type": "number"}), "/data/value"),
}
SAFE = {
    "field added": (record(), record("a", a=TEXT)),
    "optional field removed": (record(a=TEXT), record()),
    "field made required": (record(a=TEXT), record("a", a=TEXT)),
    "type narrowed": ({"type": ["number", "null"]}, WHOLE),
    "enum value removed": ({"enum": ["a", "b"]}, {"enum": ["a"]}),
    "bound tightened": (WHOLE | {"minimum": 0}, WHOLE | {"minimum": 1}),
    "bound respelled": (WHOLE | {"minimum": 1}, WHOLE | {"exclusiveMinimum": 0}),
    "pattern narrowed": (TEXT | {"pattern": "^[a-z]+$"}, TEXT | {"pattern": "^[a-c]{3}$"}),
    "branch removed": ({"oneOf": [tagged("a"), tagged("b")]}, tagged("b")),
    "union respelled": ({"type": ["string", "null"]}, {"oneOf": [NULL, TEXT]}),
    "split into allOf": (record("ab", a=TEXT, b=TEXT), {"allOf": [record("a", a=TEXT), record("b", b=TEXT)]}),
    "described": (TEXT, TEXT | {"description": "Words.", "examples": ["x"]}),
}


def changes(folder, old, new):
    return compare(contract_of(folder, old), contract_of(folder, new))


def summary(found):
    return [(change.verdict, change.place) for change in found]


@pytest.mark.parametrize("case", BREAKING)
def test_a_breaking_change_comes_with_a_payload_that_shows_it(tmp_path, case):
    old, new, place = event(BREAKING[case][0]), event(BREAKING[case][1]), BREAKING[case][2]
    change, *others = [change for change in changes(tmp_path, old, new) if change.verdict != "safe"]
    assert all(other.place.startswith("/data/children") for other in others)
    assert (change.verdict, change.place, change.events) == ("breaking", place, ["thing.made"])
    assert is_valid(new, change.example.payload) and not is_valid(old, change.example.payload)


@pytest.mark.parametrize("case", SAFE)
def test_a_safe_change(tmp_path, case):
    assert [change for change in changes(tmp_path, *map(event, SAFE[case])) if change.verdict != "safe"] == []


def test_a_wider_integer_format_breaks_classes_though_no_validator_sees_it(tmp_path):
    old, new = (event(WHOLE | {"format": name}) for name in ("int32", "int64"))
    assert summary(changes(tmp_path, old, new)) == [("breaking", "/data")]
    assert summary(changes(tmp_path, new, old)) == [("safe", "/data")]


def test_it_says_when_it_cannot_tell(tmp_path):
    old, new = (event(TEXT | {"pattern": pattern}) for pattern in (r"^(a+)\1$", r"^(a+)\1\1\1$"))
    assert summary(changes(tmp_path, old, new)) == [("unknown", "/data")]


@pytest.mark.parametrize("shared", [False, True])
def test_events_removed_and_added(tmp_path, shared):
    def listing(*names):
        return event({}, type={"enum": list(names)}) if shared else {"oneOf": [event({}, name) for name in names]}

    found = changes(tmp_path, listing("a", "b"), listing("b", "c"))
    assert [(change.verdict, change.events) for change in found] == [("breaking", ["a"]), ("safe", ["c"])]


def test_a_shared_definition_is_reported_once_and_its_name_does_not_matter(tmp_path):
    def schema(name, definition):
        return {"oneOf": [event({"$ref": f"#/$defs/{name}"}, one) for one in "abc"], "$defs": {name: definition}}

    assert changes(tmp_path, schema("x", TEXT), schema("y", TEXT)) == []
    (change,) = changes(tmp_path, schema("x", TEXT), schema("x", {}))
    assert change.events == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ({"signature": {"encoding": "base64"}}, [("breaking", "signature.encoding")]),
        ({"signature": {"signs": "{timestamp}:{body}"}}, [("breaking", "signature.signs")]),
        ({"signature": {"multiple": True}}, [("breaking", "signature.multiple")]),
        ({"signature": {"at": {"header": "X-Other"}}}, [("breaking", "signature.at")]),
        ({"event": {"type": [{"body": "/type"}, {"header": "x-nameocean-event"}]}}, []),
        ({"timestamp": {"unit": "ms"}}, [("breaking", "timestamp.unit")]),
        ({"event": {"type": [{"body": "/type"}]}}, [("breaking", "event.type")]),
        ({"timeout": 3}, [("breaking", "timeout")]),
        ({"timeout": 30}, [("safe", "timeout")]),
        ({"success": [200]}, [("breaking", "statuses")]),
        ({"retry": {"delays": []}}, [("breaking", "retry")]),
        ({"retry": {"delays": [5]}}, [("unknown", "retry")]),
        ({"title": "Renamed"}, []),
    ],
)
def test_a_change_to_the_protocol(tmp_path, override, expected):
    old, new = (event({}) | {"x-webhook": {"extends": "nameocean"} | block} for block in ({}, override))
    assert summary(changes(tmp_path, old, new)) == expected


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(SCHEMAS, SCHEMAS, st.booleans(), st.lists(VALUES, min_size=5, max_size=5))
def test_what_is_called_safe_is_and_what_is_called_breaking_is_shown(tmp_path, old, other, related, values):
    old, new = event(old), event(old | other if related else other)
    found = compare(*(contract_of(tmp_path, schema, "stripe") for schema in (old, new)))
    for change in found:
        if change.example:
            assert is_valid(new, change.example.payload) and not is_valid(old, change.example.payload)
    if all(change.verdict == "safe" and "optional field was removed" not in change.message for change in found):
        for payload in ({"type": "thing.made", "data": value} for value in values):
            assert is_valid(old, payload) or not is_valid(new, payload)


def test_a_large_contract(corpus, tmp_path):
    path = corpus / "github/schema.json"
    schema = json.loads(path.read_text())
    assert compare(load_contract(path), load_contract(path)) == []
    changed = copy.deepcopy(schema)
    changed["definitions"]["license"]["required"].remove("spdx_id")
    found = compare(load_contract(path), load_contract(save(tmp_path, changed)))
    assert found and all(change.verdict == "breaking" and change.place.endswith("/spdx_id") for change in found)
    assert all(change.example for change in found)


def test_past_its_limit_it_cannot_tell_even_of_a_change_that_validators_ignore(tmp_path, monkeypatch):
    monkeypatch.setattr("hookwright.diff.contracts._MAX_PLACES", 3)
    old, new = (event(record(**{key: WHOLE | {"format": name} for key in "abcd"})) for name in ("int32", "int64"))
    assert summary(changes(tmp_path, old, new)) == [("unknown", "")]


def test_only_the_first_changes_to_an_event_get_a_payload(tmp_path):
    old, new = (event(record(**{f"f{number}": kind for number in range(60)})) for kind in (TEXT, WHOLE))
    found = changes(tmp_path, old, new)
    assert [change.verdict for change in found] == ["breaking"] * 60
    assert sum(bool(change.example) for change in found) == 50
