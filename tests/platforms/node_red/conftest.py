import pytest
from pytest_httpserver import HTTPServer

from hookwright.contract import load_contract
from tests.platforms.node_red.downstream import Downstream


@pytest.fixture(scope="session")
def nameocean():
    return load_contract("nameocean")


@pytest.fixture(scope="module")
def downstream():
    with HTTPServer("127.0.0.1", 0, threaded=True) as server:
        yield Downstream(server)
