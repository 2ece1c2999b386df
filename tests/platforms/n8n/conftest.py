import pytest

from hookwright.contract import load_contract
from tests.platforms.downstream import running_downstream
from tests.platforms.n8n.harness import n8n, renamed  # noqa: F401


@pytest.fixture
def contract():
    return renamed(load_contract("nameocean"))


@pytest.fixture
def downstream():
    with running_downstream() as running:
        yield running
