import pytest
from pytest_httpserver import HTTPServer

from hookwright.contract import load_contract
from tests.platforms.n8n.harness import n8n, renamed  # noqa: F401
from tests.platforms.node_red.downstream import Downstream


@pytest.fixture
def contract():
    return renamed(load_contract("nameocean"))


@pytest.fixture
def downstream():
    with HTTPServer("127.0.0.1", 0, threaded=True) as server:
        yield Downstream(server)
