import pytest

from hookwright.contract import load_contract
from tests.platforms.downstream import running_downstream


@pytest.fixture(scope="session")
def nameocean():
    return load_contract("nameocean")


@pytest.fixture(scope="module")
def downstream():
    with running_downstream() as running:
        yield running
