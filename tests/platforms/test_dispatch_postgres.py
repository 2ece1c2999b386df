"""The dispatcher's own tests, on PostgreSQL."""

# ruff: noqa: F403, F405, F811
import psycopg
import pytest
from psycopg.rows import dict_row

from tests.dispatch.conftest import *
from tests.dispatch.test_delivering import *
from tests.dispatch.test_managing import *
from tests.dispatch.test_publishing import *
from tests.platforms.postgres import postgres, postgres_url  # noqa: F401


@pytest.fixture
def target(postgres_url):
    return postgres_url


def test_it_refuses_to_start_without_a_master_key(open_outbox):
    with pytest.raises(MasterKeyError, match="HOOKWRIGHT_MASTER_KEY is not set"):
        open_outbox(settings={"master_key": None})


def test_an_open_transaction_holds_up_nobody_and_its_event_is_sent_after_later_ones(outbox, receiver, target):
    outbox.endpoints.add(receiver.url)
    with Worker(outbox), psycopg.connect(target, row_factory=dict_row) as connection:
        early = outbox.publish(zone(), connection=connection)
        late = outbox.publish(zone())
        wait_until(lambda: outbox.counts.totals().succeeded)
        connection.commit()
        wait_until(lambda: outbox.counts.pending() == 0)
    assert [request.payload["id"] for request in receiver.requests] == [late.id, early.id]
