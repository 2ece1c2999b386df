import pytest

from tests.receiver.inbox_cases import InboxCases


@pytest.fixture
def database(tmp_path):
    return tmp_path / "inbox.db"


class TestOnSQLite(InboxCases):
    pass
