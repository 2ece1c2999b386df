"""The running counts never drift from the rows that they stand for."""

import tempfile
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hookwright.contract import load_contract
from hookwright.dispatch import Conflict, Outbox
from tests.dispatch.support import LOOPBACK, MASTER_KEY, drain, zone

STEPS = st.sampled_from(["publish", "publish", "disable", "revive", "replay", "resend", "replace", "deliver"])
CONTRACT = load_contract("nameocean")


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(STEPS, st.integers(0, 1)), min_size=6, max_size=14))
def test_the_pending_count_matches_the_deliveries(receiver, steps):
    receiver.answer = lambda request: int(request.path[1:])
    urls = [receiver.url + "/200", receiver.url + "/400"]
    options = {"master_key": MASTER_KEY, "allow_networks": LOOPBACK}
    with tempfile.TemporaryDirectory() as folder, Outbox(CONTRACT, Path(folder, "a.db"), **options) as outbox:
        ids = [outbox.endpoints.add(url)[0].id for url in urls]
        for step, which in steps:
            if step == "publish":
                outbox.publish_many([zone()] * 4)
            elif step in ("disable", "revive"):
                outbox.endpoints.edit(ids[which], active=step == "revive")
            elif step == "replay":
                outbox.deliveries.resend_failed()
            elif step == "replace":
                outbox.endpoints.remove(ids[which])
                ids[which] = outbox.endpoints.add(urls[which])[0].id
            elif step == "deliver":
                drain(outbox)
            for delivery in outbox.deliveries.list(endpoint_id=ids[which], limit=1).items if step == "resend" else ():
                try:
                    outbox.deliveries.resend(delivery.id)
                except Conflict:
                    assert not outbox.endpoints.get(ids[which]).active
            assert outbox.counts.pending() == len(outbox.deliveries.list(status="pending", limit=1000).items)
