import base64
import hmac
import json
import time
from pathlib import Path

import pytest

from hookwright import Signer, load_contract
from hookwright.contract import shipped
from hookwright.recording import Recorded
from hookwright.samples import fresh_message
from tests.receiver.harness import SECRET, signed

SCHEMA = Path("webhook.schema.json")
NOW = int(time.time())


@pytest.mark.parametrize("profile", [None, *shipped.profile_files()])
def test_the_starter_fits_its_profile(cli, profile):
    assert cli("init", *(["--profile", profile] if profile else [])).exit_code == 0
    contract = load_contract(SCHEMA)
    assert len(contract.events) >= 3
    for event in contract.events:
        assert contract.validate(fresh_message(contract, event.name).payload, event.name) == []
        body, headers = signed(contract, event.name)
        assert contract.name_of(json.loads(body), headers) == event.name


def test_never_overwrites(cli):
    SCHEMA.write_text("mine")
    assert (cli("init").exit_code, SCHEMA.read_text()) == (2, "mine")


def draft(cli, requests, secret=SECRET):
    Path("traffic.jsonl").write_text("".join(Recorded(headers, body).to_line() for body, headers in requests))
    result = cli("init", "--from", "traffic.jsonl", secret=secret)
    assert result.exit_code == 0, result.output
    return load_contract(SCHEMA), result.output


@pytest.mark.parametrize("profile", shipped.profile_files())
def test_recognises_each_shipped_profile_and_leaves_out_forgeries(cli, profile):
    source = load_contract(profile=profile)
    requests = [signed(source, name, change={"n": 1}) for name in ("a.one", "a.two", "a.one")]
    contract, output = draft(cli, [(b'{"type": "forged"}', requests[0][1]), *requests])
    assert (contract.profile.name, [event.name for event in contract.events]) == (profile, ["a.one", "a.two"])
    assert "1 request with a wrong signature" in output


def mac(text, key=None, name="sha256"):
    return hmac.digest(key or SECRET.encode(), text, name)


def b64(data):
    return base64.b64encode(data).decode()


UNKNOWN_VENDORS = [
    lambda body, n: {"X-Sig": mac(body, name="sha512").hex()},
    lambda body, n: {"X-Sig": "sha1=" + mac(body, name="sha1").hex()},
    lambda body, n: {"X-Sig": f"t={NOW}000, s={mac(b'%d000.' % NOW + body).hex()}"},
    lambda body, n: {"X-Sig": b64(mac(body + b"%d" % NOW)), "X-Time": str(NOW)},
    lambda body, n: {"X-Sig": "v2=" + mac(b"v2:%d:" % NOW + body).hex(), "X-Time": str(NOW)},
    lambda body, n: {
        "X-Sig": "v1," + b64(mac(b"m%d.%d." % (n, NOW) + body, base64.b64decode(SECRET[6:]))),
        "X-Time": str(NOW),
        "X-Msg-Id": f"m{n}",
    },
]
EVENTS = [
    {"uuid": "a", "event": "user.made", "data": {"email": "private@example.com", "at": "2026-01-01T00:00:00Z"}},
    {"uuid": "b", "event": "user.made", "data": {"email": "private@example.org", "tags": [1, 2.5]}},
    {"uuid": "c", "event": "user/gone", "data": None},
]


@pytest.mark.parametrize("sign", UNKNOWN_VENDORS)
def test_finds_an_unknown_vendors_recipe_and_events(cli, sign):
    requests = [(body, sign(body, n)) for n, body in enumerate(json.dumps(event).encode() for event in EVENTS)]
    contract, output = draft(cli, requests)
    for body, headers in requests:
        Signer(contract.profile, SECRET).verify(body, headers, now=NOW)
        assert contract.fields.read_id(headers, json.loads(body))
        assert contract.validate(json.loads(body)) == []
    assert [event.name for event in contract.events] == ["user.made", "user/gone"]
    assert [fault.pointer for fault in contract.validate(EVENTS[0] | {"data": {"email": "x"}})] == ["/data/email"]
    assert "private" not in SCHEMA.read_text()
    assert "Retries" in output.partition("Could not infer")[2]


@pytest.mark.parametrize(("secret", "words"), [(None, "give the secret"), ("wrong", "the right secret?")])
def test_says_when_it_cannot_find_the_recipe(cli, secret, words):
    bodies = [json.dumps(event).encode() for event in EVENTS]
    contract, output = draft(cli, [(body, UNKNOWN_VENDORS[0](body, 0)) for body in bodies], secret)
    assert (contract.profile, len(contract.events)) == (None, 2)
    assert words in output
