"""The durable record of which events are running, waiting and done. Safe to share between processes."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from hookwright.storage import open_database

PRUNE_BATCH = 1000

MIGRATIONS = [
    [
        """CREATE TABLE hookwright_inbox (
            receiver TEXT NOT NULL,
            event_key TEXT NOT NULL,
            token TEXT,                            -- the attempt that holds it; NULL once done
            held_until DOUBLE PRECISION NOT NULL,  -- the end of the lease, or the time of the next local retry
            expires DOUBLE PRECISION,              -- NULL while a stored request waits: those are never pruned
            attempts BIGINT NOT NULL DEFAULT 0,    -- local ones, of a stored request
            request TEXT,                          -- kept from an early answer until it is done
            PRIMARY KEY (receiver, event_key)
        )""",
        "CREATE INDEX hookwright_inbox_expiry ON hookwright_inbox (expires)",
        "CREATE INDEX hookwright_inbox_due ON hookwright_inbox (receiver, held_until) WHERE request IS NOT NULL",
    ]
]

# Takes a new key, one whose lease has run out, or one that is done and past keeping.
_TAKE = """
    INSERT INTO hookwright_inbox AS old (receiver, event_key, token, held_until, expires, request, attempts)
    VALUES (?1, ?2, ?3, ?4, ?5, ?6, 0)
    ON CONFLICT (receiver, event_key)
    DO UPDATE SET token = ?3, held_until = ?4, expires = ?5, request = ?6, attempts = 0
    WHERE old.request IS NULL AND CASE WHEN old.token IS NULL THEN old.expires ELSE old.held_until END <= ?7
"""
_DUE = """
    SELECT event_key FROM hookwright_inbox WHERE receiver = ?1 AND request IS NOT NULL AND held_until <= ?2
    ORDER BY held_until LIMIT ?3
"""
# Whoever finishes marks it done, even after losing the lease: the action has happened.
_FINISH = """
    INSERT INTO hookwright_inbox (receiver, event_key, held_until, expires) VALUES (?1, ?2, 0, ?3)
    ON CONFLICT (receiver, event_key) DO UPDATE SET token = NULL, held_until = 0, expires = ?3, request = NULL
"""
_OWN = "receiver = ? AND event_key = ? AND token = ?"

Duplicate = Literal["running", "stored", "done"]


@dataclass(frozen=True, slots=True)
class Claim:
    key: str
    token: str


@dataclass(frozen=True, slots=True)
class Stored:
    claim: Claim
    request: str
    attempts: int


class Inbox:
    def __init__(
        self, target: str | os.PathLike[str], receiver: str, lease: float, clock: Callable[[], float] = time.time
    ) -> None:
        self.lease = lease
        self._receiver = receiver
        self._clock = clock
        self._database = open_database(target)
        self._database.migrate("inbox", MIGRATIONS)

    def claim(self, key: str, keep: float) -> Claim | Duplicate:
        """Take an event to act on now, or say what has become of it."""
        now = self._clock()
        return self._take(key, now, held_until=now + self.lease, expires=now + max(keep, self.lease), request=None)

    def store(self, key: str, request: str) -> Claim | Duplicate:
        """Keep an event for `take_due` to hand out, or say what has become of it."""
        return self._take(key, self._clock(), held_until=self._clock(), expires=None, request=request)

    def _take(
        self, key: str, now: float, *, held_until: float, expires: float | None, request: str | None
    ) -> Claim | Duplicate:
        claim = Claim(key, os.urandom(16).hex())
        with self._database.transaction() as session:
            if session.execute(_TAKE, (self._receiver, key, claim.token, held_until, expires, request, now)):
                return claim
            [(token, stored)] = session.query(
                "SELECT token, request IS NOT NULL FROM hookwright_inbox WHERE receiver = ? AND event_key = ?",
                (self._receiver, key),
            )
        return "stored" if stored else "running" if token else "done"

    def take_due(self, most: int) -> list[Stored]:
        """Lease stored events that are new, due for a retry, or left by a process that died."""
        now, token = self._clock(), os.urandom(16).hex()
        if not self._database.one(_DUE, (self._receiver, now, most)):  # an idle receiver takes no write lock
            return []
        with self._database.transaction() as session:
            rows = session.query(
                "UPDATE hookwright_inbox SET token = ?4, held_until = ?5, attempts = attempts + 1 "
                f"WHERE receiver = ?1 AND event_key IN ({_DUE} {{skip_locked}}) RETURNING event_key, request, attempts",
                (self._receiver, now, most, token, now + self.lease),
            )
        return [Stored(Claim(key, token), request, attempts) for key, request, attempts in rows]

    def renew(self, claims: list[Claim]) -> None:
        until = self._clock() + self.lease
        with self._database.transaction() as session:
            session.execute_many(
                f"UPDATE hookwright_inbox SET held_until = ? WHERE {_OWN}",
                [(until, self._receiver, claim.key, claim.token) for claim in claims],
            )

    def finish(self, claim: Claim, keep: float) -> None:
        self._database.execute(_FINISH, (self._receiver, claim.key, self._clock() + keep))

    def release(self, claim: Claim, after: float = 0) -> None:
        """Let the event be taken again. A claim that another attempt has taken over is left alone."""
        self._database.execute(
            f"UPDATE hookwright_inbox SET held_until = ?, token = '-' WHERE {_OWN}",  # so a late renewal misses it
            (self._clock() + after, self._receiver, claim.key, claim.token),
        )

    def prune(self) -> bool:
        """Forget a batch of ids that are past keeping. Returns whether more may remain."""
        gone = self._database.execute(
            "DELETE FROM hookwright_inbox WHERE (receiver, event_key) IN (SELECT receiver, event_key "
            "FROM hookwright_inbox WHERE expires <= ?1 AND held_until <= ?1 LIMIT ?2 {skip_locked})",
            (self._clock(), PRUNE_BATCH),
        )
        return gone == PRUNE_BATCH

    def close(self) -> None:
        self._database.close()
