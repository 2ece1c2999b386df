"""What an inbox must do on either store. A module that imports these gives them a `database` fixture."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from hookwright.receiver.inbox import Claim, Inbox


class Clock:
    now = 1_000_000.0

    def __call__(self):
        return self.now


class InboxCases:
    @pytest.fixture(autouse=True)
    def _inboxes(self, database):
        self.clock, name = Clock(), os.urandom(4).hex()
        self.inbox, self.twin = (Inbox(database, name, 60, self.clock) for _ in range(2))
        self.stranger = Inbox(database, name + "-other", 60, self.clock)
        yield
        for inbox in (self.inbox, self.twin, self.stranger):
            inbox.close()

    def test_one_of_many_claimants_wins(self):
        with ThreadPoolExecutor(20) as pool:
            results = list(pool.map(lambda inbox: inbox.claim("a", 100), [self.inbox, self.twin] * 10))
        assert results.count("running") == 19

    def test_receivers_do_not_share_ids(self):
        self.inbox.finish(self.inbox.claim("a", 100), 100)
        assert self.twin.claim("a", 100) == "done"
        assert isinstance(self.stranger.claim("a", 100), Claim)

    def test_a_lease_ends_unless_it_is_renewed(self):
        kept, _ = self.inbox.claim("kept", 1), self.inbox.claim("lost", 1)
        self.clock.now += 59
        self.inbox.renew([kept])
        self.clock.now += 2
        self.inbox.prune()
        assert self.twin.claim("kept", 1) == "running"
        assert isinstance(self.twin.claim("lost", 1), Claim)

    def test_an_attempt_releases_only_its_own_claim(self):
        first = self.inbox.claim("a", 100)
        self.clock.now += 61
        second = self.twin.claim("a", 100)
        self.inbox.release(first)
        assert self.inbox.claim("a", 100) == "running"
        self.twin.release(second)
        self.twin.renew([second])
        assert isinstance(self.inbox.claim("a", 100), Claim)

    def test_a_late_finish_still_counts(self):
        first = self.inbox.claim("a", 100)
        self.clock.now += 61
        second = self.twin.claim("a", 100)
        self.inbox.finish(first, 100)
        self.twin.release(second)
        assert self.inbox.claim("a", 100) == "done"

    def test_ids_are_pruned_and_stored_events_never(self):
        self.inbox.finish(self.inbox.claim("old", 100), 100)
        self.inbox.store("waiting", "request")
        self.clock.now += 99
        self.inbox.prune()
        assert self.inbox.claim("old", 100) == "done"
        self.clock.now += 10**9
        self.inbox.prune()
        self.clock.now -= 10**9  # were the row still there, it would count again
        assert isinstance(self.inbox.claim("old", 100), Claim)
        assert [stored.request for stored in self.inbox.take_due(5)] == ["request"]

    def test_a_stored_event_is_handed_out_until_it_is_done(self):
        self.inbox.store("a", "request")
        assert self.twin.store("a", "request") == self.twin.claim("a", 100) == "stored"
        [first] = self.inbox.take_due(5)
        assert self.twin.take_due(5) == []
        self.inbox.release(first.claim, 10)
        assert self.twin.take_due(5) == []
        self.clock.now += 10
        assert [stored.attempts for stored in self.twin.take_due(5)] == [2]
        self.clock.now += 60  # that process died
        [third] = self.inbox.take_due(5)
        self.inbox.finish(third.claim, 100)
        self.clock.now += 61
        assert (self.inbox.take_due(5), self.inbox.store("a", "request")) == ([], "done")
