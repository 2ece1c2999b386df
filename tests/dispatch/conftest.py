"""tests/platforms/test_dispatch_postgres.py runs these tests again, with its own `target`."""

import os

import pytest

from hookwright.dispatch import Outbox
from tests.dispatch.support import LOOPBACK, MASTER_KEY, Receiver, make_contract


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("HOOKWRIGHT_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def target(tmp_path):
    return tmp_path / "outbox.db"


@pytest.fixture
def open_outbox(target, tmp_path):
    """open_outbox("tgwitness", timeout=1, settings={...}): an outbox that may reach loopback."""
    opened = []

    def open_(*args, settings=None, **profile):
        settings = {"master_key": MASTER_KEY, "allow_networks": LOOPBACK} | (settings or {})
        opened.append(Outbox(make_contract(tmp_path, *args, **profile), target, **settings))
        return opened[-1]

    yield open_
    for outbox in opened:
        outbox.close()


@pytest.fixture
def outbox(open_outbox):
    return open_outbox(retry={"delays": [0.05, 0.05]})


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver
