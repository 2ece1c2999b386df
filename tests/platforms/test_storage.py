# ruff: noqa: F403, F811
import pytest

from hookwright.storage import Unavailable, open_database
from tests.platforms.postgres import PASSWORD, postgres, postgres_url  # noqa: F401
from tests.storage.test_database import *


@pytest.fixture
def target(postgres_url):
    return postgres_url


def test_a_restart_is_an_error_only_while_it_lasts(database, postgres, target):
    database.execute("INSERT INTO notes (name) VALUES ('a')")
    postgres.stop()
    with pytest.raises(Unavailable, match="server is running") as caught:
        open_database(target).query("SELECT 1")
    postgres.start()
    assert PASSWORD not in str(caught.value)
    assert database.query("SELECT name FROM notes") == [("a",)]
