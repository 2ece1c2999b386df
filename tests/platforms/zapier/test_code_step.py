"""The paste-in step, in a sandbox that has only what a Code step has."""

import json
import re
import time
import uuid
from functools import partial
from hashlib import sha256

import pytest

from hookwright.outgoing import request_headers
from hookwright.signing import Signer
from tests.platforms.zapier.harness import SECRET, Thrown

DAY = 86400


@pytest.fixture
def store():
    return str(uuid.uuid4())


@pytest.fixture
def status(nameocean, store):
    """Sign a body at a moment, run the step then, and return its status."""

    def run(body, now=None, secret=SECRET, **inputs):
        signer = Signer(nameocean.contract.profile, secret)
        headers = request_headers(signer, body, event_id=None, name="ssl.issued", now=now)
        inputs = {"secret": SECRET, "store_secret": store} | inputs
        return nameocean.step(headers, body, now=now, **inputs)["webhook_status"]

    return run


def test_an_event_comes_out_once_with_its_branch(nameocean, store):
    headers, body = nameocean.signed("ssl.issued")
    run = partial(nameocean.step, headers, body, secret=SECRET, store_secret=store)
    first, second = run(), run()
    assert first.items() >= (json.loads(body) | {"webhook_branch": "ssl.issued", "webhook_valid": True}).items()
    assert (first["webhook_status"], second["webhook_status"]) == ("accepted", "duplicate")
    assert "data" not in second
    assert run(store_secret=str(uuid.uuid4()))["webhook_status"] == "accepted"


def test_a_forgery_does_not_use_up_an_id(status):
    assert [status(b'{"id": "a"}', secret="wrong"), status(b'{"id": "a"}')] == ["refused", "accepted"]


def test_a_payload_cannot_choose_its_status(status):
    assert status(b'{"id": "a", "webhook_status": "duplicate"}') == "accepted"


def test_an_id_is_kept_for_30_days_and_a_body_while_retries_last(status, nameocean):
    now, span = time.time(), nameocean.contract.profile.retry.seconds
    for body, kept in ((b'{"id": "a"}', 30 * DAY), (b"{}", span)):
        statuses = [status(body, now + later) for later in (0, kept - 1, kept + 400)]
        assert statuses == ["accepted", "duplicate", "accepted"]


def test_the_store_never_fills(status, nameocean, store):
    """The stand-in store refuses what is over Zapier's limits, and the step would then let a duplicate pass."""
    ids = [b"%s%d" % (b"long" * 20, number) for number in range(40_000)]
    # More ids than a store has keys, then all of the 40,000 that share one key.
    crowded = [each for each in ids[600:] if sha256(each).digest()[0] == 0]
    bodies = [b'{"id": "%s"}' % each for each in ids[:600] + crowded]
    assert {status(body) for body in bodies} == {"accepted"}
    assert {status(body) for body in bodies[-120:]} == {"duplicate"}
    assert status(bodies[600]) == "accepted"
    assert len(nameocean.ask("store", secret=store)) <= 256


def test_a_store_that_is_down_loses_no_event(nameocean, store):
    output = nameocean.step(*nameocean.signed("ssl.issued"), broken=True, secret=SECRET, store_secret=store)
    assert output["webhook_status"] == "accepted"
    assert "may be a duplicate" in output["webhook_reason"]


def test_a_missing_setting_is_an_error_that_says_what_to_do(status):
    with pytest.raises(Thrown, match="Set store_secret") as caught:
        status(b"{}", store_secret="")
    assert status(b"{}", store_secret=re.search(r"\S+$", caught.value.message)[0]) == "accepted"


def test_it_does_not_run_without_a_secret(nameocean, store):
    with pytest.raises(Thrown, match="secret is empty"):
        nameocean.step(*nameocean.signed("ssl.issued"), store_secret=store)


def test_the_old_secret_works_during_a_rotation(status):
    assert status(b"{}", secret="old", previous_secret="old") == "accepted"
