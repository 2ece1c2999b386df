import pytest

from hookwright.contract import load_contract
from tests.platforms.zapier.harness import Zapier


@pytest.fixture(scope="module")
def nameocean(tmp_path_factory):
    """An integration that subscribes by itself."""
    with Zapier(tmp_path_factory.mktemp("nameocean"), load_contract("nameocean")) as zapier:
        yield zapier


@pytest.fixture(scope="module")
def tgwitness(tmp_path_factory):
    """A static hook."""
    with Zapier(tmp_path_factory.mktemp("tgwitness"), load_contract("tgwitness")) as zapier:
        yield zapier
