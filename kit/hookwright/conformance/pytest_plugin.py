"""The pytest plugin. Every test run loads this module, so it imports the rest of Hookwright only when used."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from hookwright.conformance.sender import ScriptedReceiver
    from hookwright.conformance.testing import ReceiverItem, SenderItem, SignedRequests
    from hookwright.contract import Contract

_SETTINGS = {
    "schema": "The contract: a file, a folder or a shipped name. Default: $HOOKWRIGHT_SCHEMA, ./webhook.schema.json.",
    "profile": "The signing and retry protocol, in place of the schema's own.",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("hookwright")
    for name, text in _SETTINGS.items():
        group.addoption(f"--hookwright-{name}", help=text)
        parser.addini(f"hookwright_{name}", text)
    group.addoption("--hookwright-strict", action="store_true", help="Also fail checks that warn or are unobserved.")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    for role in ("receiver", "sender"):
        if (name := f"hookwright_{role}_check") in metafunc.fixturenames:
            from hookwright.conformance.testing import check_ids

            metafunc.parametrize(name, check_ids(role))


@pytest.fixture(scope="session")
def webhook_contract(pytestconfig: pytest.Config) -> Contract:
    """The contract that the other fixtures use. Override it to load one in code."""
    from hookwright.conformance.testing import configured_contract

    return configured_contract(pytestconfig)


@pytest.fixture(scope="session")
def _hookwright_secrets() -> dict[object, str]:
    return {}


@pytest.fixture
def webhook_secret(webhook_contract: Contract, _hookwright_secrets: dict[object, str]) -> str:
    """$HOOKWRIGHT_SECRET, or a secret made for this run. Override it to use your app's."""
    from hookwright.conformance.testing import clear_errors
    from hookwright.outgoing import new_secret

    with clear_errors():
        profile = webhook_contract.require_profile()
    made = _hookwright_secrets.setdefault(profile.signature.key, new_secret(profile))
    return os.environ.get("HOOKWRIGHT_SECRET", made)


@pytest.fixture
def signed_request(webhook_contract: Contract, webhook_secret: str) -> SignedRequests:
    """Call it for a new signed event, with `.body`, `.headers`, `.payload` and `.id`."""
    from hookwright.conformance.testing import SignedRequests

    return SignedRequests(webhook_contract, webhook_secret)


@pytest.fixture
def scripted_receiver() -> Iterator[ScriptedReceiver]:
    """A fake receiver on loopback: `url, attempts = scripted_receiver.script(500, 200)`."""
    from hookwright.conformance.sender import ScriptedReceiver

    with ScriptedReceiver() as receiver:
        yield receiver


@pytest.fixture
def check_receiver(
    request: pytest.FixtureRequest, hookwright_receiver_check: str, webhook_contract: Contract, webhook_secret: str
) -> ReceiverItem:
    """Makes the test one item for each receiver check. Call it with a URL, or a WSGI or ASGI app."""
    from hookwright.conformance.testing import ReceiverItem

    return ReceiverItem(request, hookwright_receiver_check, webhook_contract, webhook_secret)


@pytest.fixture
def check_sender(
    request: pytest.FixtureRequest, hookwright_sender_check: str, webhook_contract: Contract, webhook_secret: str
) -> SenderItem:
    """Makes the test one item for each sender check. Call it with a function of (url, secret), or a shell command."""
    from hookwright.conformance.testing import SenderItem

    return SenderItem(request, hookwright_sender_check, webhook_contract, webhook_secret)
