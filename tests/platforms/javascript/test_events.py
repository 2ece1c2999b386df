"""Reading and routing an event in JavaScript agrees with the Python."""

import random
from dataclasses import replace

import pytest

from hookwright.contract import Event, Profile, load_contract
from hookwright.contract.model import matches
from hookwright.files import parse_body
from hookwright_generators import Options
from hookwright_generators.javascript import Script, literal
from hookwright_generators.javascript.literals import json_text
from tests.platforms.javascript.sandbox import run, run_all

READ = """(headers, hex) => {
    const event = readEvent(headers, Buffer.from(hex, "hex"));
    return [event.id, event.name, event.handshake];
}"""
VALUES = [
    '"a"',
    '""',
    "0",
    "-0",
    "-7",
    "1.0",
    "1e3",
    "9007199254740993",
    "1" + "0" * 400,
    "true",
    "null",
    "[]",
    '"\\"1"',
]


def test_ids_names_and_handshakes_are_read_as_in_python():
    data = {
        "signature": {"signs": "{body}", "encoding": "hex", "at": {"header": "S"}},
        "event": {
            "id": [{"body": "/list/1"}, {"body": "/constructor"}, {"body": "/list/length"}, {"header": "Id"}],
            "type": [{"header": "Type", "split": ";", "prefix": "t="}, {"body": "/__proto__/name"}],
            "subtype": [{"body": "/a~1b~0"}],
        },
        "handshake": {"at": {"body": "/a~1b~0"}, "equals": "a", "echo": {"body": "/list/0"}},
    }
    contract, rng = load_contract(profile=Profile.from_data("reading", data)), random.Random(3)
    shape = '{"x\\\\": "2 \\" 3", "list": [%s, %s], "__proto__": {"name": %s}, "a/b~": 5, "a/b~": %s}'
    bodies = [(shape % tuple(rng.choices(VALUES, k=4))).encode() for _ in range(1500)]
    bodies += [
        b"",
        b"null",
        b"7",
        b"[1]",
        b"{",
        b"\xef\xbb\xbf" + bodies[0],
        b'{"list": [1, "\xff"]}',
        b'{"list": [1, NaN]}',
    ]
    bodies.append('{"list": [1, "\ufffd"]}'.encode())
    requests = [(rng.choice([{}, {"id": " 7 "}, {"TYPE": "x; t=push"}, {"type": "t="}]), body) for body in bodies]

    def python(headers, payload):
        fields, handshake = contract.fields, contract.profile.handshake
        return [
            fields.read_id(headers, payload),
            fields.read_name(headers, payload),
            handshake.answer(headers, payload),
        ]

    found = run(Script(contract).source("event"), READ, [[headers, body.hex()] for headers, body in requests])
    assert found == [python(headers, parse_body(body)) for headers, body in requests]


def test_patterns_route_as_in_python():
    rng, contract = random.Random(4), load_contract(profile="stripe")
    pieces = [*"ab.*?[]!-^\\($/", "[a-c]", "[!a]", "[c-a]", "\U0001f600"]
    jobs, expected = [], []
    for _ in range(400):
        patterns = list(dict.fromkeys("".join(rng.choices(pieces, k=rng.randint(1, 4))) for _ in range(3)))
        names = ["".join(rng.choices("ab.-]^\\\n\U0001f600", k=rng.randint(1, 3))) for _ in range(40)]
        names += [pattern + ".x" for pattern in patterns] + patterns
        jobs.append((Script(contract, Options(tuple(patterns))).source("route"), "route", [[name] for name in names]))
        fitting = [[*(n for n, each in enumerate(patterns) if matches(each, name)), len(patterns)] for name in names]
        expected.append([patterns.index(n) if n in patterns else f[0] for n, f in zip(names, fitting, strict=True)])
    assert run_all(jobs) == expected


def test_events_that_were_not_chosen_go_to_other():
    script = Script(load_contract("tgwitness"), Options(("message.new", "media.*")))
    names = ["message.new", "media.failed", "message.edited", "constructor", None]
    labels = run(script.source("route"), "(name) => BRANCHES[route(name)] ?? 'other'", [[name] for name in names])
    assert labels == ["message.new", "media.failed", "other", "other", "other"]


def test_a_type_whose_subtype_is_open_takes_the_subtypes_that_have_no_branch():
    events = (Event("run", None, {"required": ["a"]}), Event("run", "ended", True), Event("job", "ended", True))
    contract = replace(load_contract(profile="github"), events=events)
    names = ["run", "run.any.thing", "run.ended", "run.ended.x", "running", "job.ended", "job.began", "job"]
    function = "(name) => [BRANCHES[route(name)] ?? null, validate({}, name).length]"
    found = run(Script(contract).source("route", "validate"), function, [[name] for name in names])
    assert found[:3] == [["run", 1], ["run", 1], ["run.ended", 0]]
    assert found[3:] == [[None, 0], [None, 0], ["job.ended", 0], [None, 0], [None, 0]]


@pytest.mark.parametrize(
    "text", ["={{ $json.a }}}", "`${1}` '\"\\", "*/ </script> \u2028\n\ud800", "__proto__", "\\{{"]
)
def test_any_text_survives_as_a_literal(text):
    value = {text: [text, {text: {}}], "key": text + '"__proto__": '}
    source = f"const a = {literal(value)}, b = JSON.parse({json_text(value)});"
    assert run(source, "() => [a, b]", [[]]) == [[value, value]]
