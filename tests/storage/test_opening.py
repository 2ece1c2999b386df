import sqlite3
from contextlib import closing

import pytest

from hookwright.storage import StorageError, open_database


def test_a_newer_file_is_left_byte_for_byte(tmp_path):
    path = tmp_path / "new.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("CREATE TABLE hookwright_versions AS SELECT 'outbox' component, 9 version")
    before = path.read_bytes()
    with pytest.raises(StorageError, match="version 9"):
        open_database(path).migrate("outbox", [[]])
    assert path.read_bytes() == before


def test_a_new_file_is_private_and_durable(tmp_path):
    with closing(open_database(tmp_path / "a.db")) as database:
        database.migrate("outbox", [[]])
        assert (database.one("PRAGMA journal_mode"), database.one("PRAGMA synchronous")) == (("wal",), (2,))
    assert (tmp_path / "a.db").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(("name", "cause"), [("text", "not a database"), ("no/a.db", "folder"), (".", "is a file")])
def test_a_wrong_path_is_explained(tmp_path, name, cause):
    (tmp_path / "text").write_text("some notes\n" * 100)
    with pytest.raises(StorageError, match=cause):
        open_database(tmp_path / name).migrate("outbox", [[]])


@pytest.mark.parametrize(
    "url",
    [
        "mysql://me:hunter2@127.0.0.1/a",
        "host=127.0.0.1 password=hunter2",
        "postgresql://me:x@hunter2@127.0.0.1/a",
        "postgresql://me:hunter2/x@127.0.0.1/a",
        "postgresql://me:hunter2%zz@127.0.0.1/a",
    ],
)
def test_a_malformed_url_is_refused_without_its_password(url):
    with pytest.raises(StorageError, match="postgresql://") as caught:
        open_database(url)
    assert "hunter2" not in str(caught.value)
