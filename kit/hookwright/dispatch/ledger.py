"""A worker's SQL: lease lanes, read their deliveries, and record attempts."""

import json
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from hookwright.dispatch.cleaning import trim_log
from hookwright.dispatch.counts import add_attempts, add_pending
from hookwright.dispatch.disablings import Disabling, disable_and_trace
from hookwright.dispatch.lanes import Result
from hookwright.dispatch.policy import Policy
from hookwright.dispatch.tables import ACTIVE, CHUNK, FAILED, HELD, REMOVED, SUCCEEDED, WAITING
from hookwright.storage import Session

SMALL_BODY = 8192  # larger bodies are read one by one, as memory allows

# Hops from one endpoint with ready deliveries to the next, so that a long queue costs no more than a short one.
_NEXT = "SELECT endpoint FROM hookwright_deliveries WHERE state = 0 AND endpoint > {} ORDER BY endpoint LIMIT 1"
_FREE_LANES = f"""WITH RECURSIVE hop(at) AS (
        SELECT ({_NEXT.format("?1")}) UNION ALL SELECT ({_NEXT.format("hop.at")}) FROM hop WHERE at IS NOT NULL
    ) SELECT at FROM hop WHERE (SELECT lease FROM hookwright_lanes WHERE endpoint = hop.at) < {{now}} LIMIT ?2"""

_DETAILS = "d.seq, d.endpoint, d.id, e.id, d.name, d.attempts, d.resent_after"
_BODY = f"CASE WHEN length(e.body) <= {SMALL_BODY} THEN e.body ELSE '' END"
_HEAD = """FROM hookwright_deliveries WHERE state = 0 AND endpoint = r.lane AND seq + 0 > r.past
    AND NOT seq + 0 IN ({}) ORDER BY seq + 0 LIMIT ?2"""
_POSTGRES_JOBS = f"""SELECT {_DETAILS}, {_BODY} FROM {{rows lane BIGINT, past BIGINT}}
    CROSS JOIN LATERAL (SELECT * {_HEAD.format("SELECT unnest(?1::BIGINT[])")}) d
    JOIN hookwright_events e ON e.seq = d.event"""
# All in one row, since sqlite3 gives up the interpreter lock for each, and taking it back stalls the sender.
# A body is compact JSON, so it holds no line break.
_SQLITE_JOBS = f"""SELECT json_group_array(json_array({_DETAILS})), CAST(group_concat({_BODY}, char(10)) AS BLOB)
    FROM {{rows lane BIGINT, past BIGINT}} CROSS JOIN hookwright_deliveries d CROSS JOIN hookwright_events e
    WHERE d.seq IN (SELECT seq {_HEAD.format("SELECT value FROM json_each(?1)")}) AND e.seq = d.event"""


def free_lanes(session: Session, after: int, limit: int) -> list[int]:
    """Endpoints with ready deliveries and no worker, going round from `after`."""
    found = [row[0] for row in session.query(_FREE_LANES, (after, limit))]
    if after and len(found) < limit:
        found += [row[0] for row in session.query(_FREE_LANES, (0, limit - len(found))) if row[0] <= after]
    return found


def glance(session: Session) -> tuple[bool, float | None]:
    """Whether any delivery is ready, and when the next retry is due. This is all that an idle worker asks."""
    ready, due = session.query(
        f"""SELECT ({_NEXT.format(0)}),
        (SELECT due FROM hookwright_deliveries WHERE due IS NOT NULL ORDER BY due LIMIT 1)"""
    )[0]
    return ready is not None, due


def promote(session: Session, now: float) -> None:
    session.execute(
        """UPDATE hookwright_deliveries SET state = 0, due = NULL WHERE seq IN (
            SELECT seq FROM hookwright_deliveries WHERE due <= ? ORDER BY due LIMIT ? {skip_locked}
        )""",
        (now, CHUNK),
    )


def take(session: Session, worker: int, lease: float, endpoints: list[int]) -> list[int]:
    rows = session.query(
        """UPDATE hookwright_lanes SET worker = ?, lease = {now} + ? WHERE endpoint IN (
            SELECT endpoint FROM hookwright_lanes WHERE endpoint {in_list} AND lease < {now} {skip_locked}
        ) RETURNING endpoint""",
        (worker, lease, session.list_of(endpoints)),
    )
    return [row[0] for row in rows]


def hold(session: Session, worker: int, endpoints: Iterable[int]) -> dict[int, int]:
    """Lock the lanes that are still this worker's, and return each one's run of failures."""
    return dict(
        session.query(
            "SELECT endpoint, failures FROM hookwright_lanes WHERE endpoint {in_list} AND worker = ? "
            "ORDER BY endpoint {for_update}",
            (session.list_of(endpoints), worker),
        )
    )


def renew(session: Session, lease: float, endpoints: Iterable[int]) -> None:
    sql = "UPDATE hookwright_lanes SET lease = {now} + ? WHERE endpoint {in_list}"
    session.execute(sql, (lease, session.list_of(endpoints)))


def release(session: Session, endpoints: Iterable[int]) -> None:
    sql = "UPDATE hookwright_lanes SET worker = 0, lease = 0 WHERE endpoint {in_list}"
    session.execute(sql, (session.list_of(endpoints),))


def jobs(session: Session, lanes: list[tuple[int, int]], skip: Iterable[int], limit: int) -> list[Any]:
    """Up to `limit` ready deliveries for each (endpoint, last number seen). A large body is left empty."""
    values = (session.list_of(skip), limit)
    if session.database.dialect == "postgres":
        return session.query_rows(_POSTGRES_JOBS, lanes, values)
    return [
        (*job, body)
        for details, bodies in session.query_rows(_SQLITE_JOBS, lanes, values)
        if details != "[]"
        for job, body in zip(json.loads(details), (bodies or b"").split(b"\n"), strict=True)
    ]


def large_body(session: Session, delivery: int) -> bytes | None:
    sql = "SELECT body FROM hookwright_deliveries d JOIN hookwright_events e ON e.seq = d.event WHERE d.seq = ?"
    return next((row[0] for row in session.query(sql, (delivery,))), None)


@dataclass(slots=True)
class _Tally:
    owner: str
    active: bool
    failures: int
    succeeded: int = 0
    failed: int = 0
    last_success: float | None = None
    last_failure: float | None = None
    last_error: str | None = None
    reason: str | None = None


@dataclass(slots=True)
class Recorded:
    succeeded: int = 0
    failures: list[tuple[Result, float | None]] = field(default_factory=list)  # each with its retry's delay
    disablings: dict[int, Disabling] = field(default_factory=dict)


def record(
    session: Session, policy: Policy, log_size: int | None, held: dict[int, int], results: list[Result]
) -> Recorded:
    """Store the results of the lanes in `held`, with all that follows from them."""
    now, recorded, pending = time.time(), Recorded(), Counter[str]()
    tallies = {
        endpoint: _Tally(owner, state == ACTIVE, held[endpoint])
        for endpoint, owner, state in session.query(
            "SELECT seq, owner, state FROM hookwright_endpoints WHERE seq {in_list}", (session.list_of(held),)
        )
        if state != REMOVED
    }
    # An endpoint can be disabled while a request to it is under way. And a commit can succeed though its connection
    # is lost, after which the same results come again.
    changed = session.query(
        "SELECT seq, state, attempts FROM hookwright_deliveries WHERE seq {in_list} AND state + attempts > 0",
        (session.list_of([each.job[0] for each in results]),),
    )
    not_pending, made = {row[0] for row in changed if row[1] > WAITING}, {row[0]: row[2] for row in changed}
    attempts, delivered, failed = [], [], list[tuple[int, int, float | None]]()
    for result in results:
        _, job, started, duration, status, error, reply, retry_after, stop = result
        if (tally := tallies.get(job[1])) is None or made.get(job[0], 0) > job[5]:
            continue
        number, attempt, ended = job[0], job[5] + 1, started + duration
        log = tally.owner if log_size else None
        attempts.append((number, attempt, int(started * 1e6), int(duration * 1e6), status, error, reply, log))
        if status in policy.successes:
            delivered.append(number)
            tally.succeeded += 1
            tally.failures, tally.last_success = 0, ended
            if number not in not_pending:
                pending[tally.owner] -= 1
            continue
        tally.failed += 1
        tally.last_failure, tally.last_error = ended, result.outcome
        delay = None if stop else policy.delay(attempt - job[6], status, retry_after)
        recorded.failures.append((result, delay))
        if delay is not None and number not in not_pending:
            failed.append((number, WAITING, ended + delay))
            continue
        failed.append((number, FAILED if delay is None else HELD, None))
        if number not in not_pending:
            pending[tally.owner] -= 1
        if delay is None and tally.active:
            tally.failures += 1
            tally.reason = tally.reason or policy.reason_to_disable(status, tally.failures, result.outcome)
    _store_attempts(session, now, attempts, delivered, failed)
    tallies = {endpoint: tally for endpoint, tally in tallies.items() if tally.succeeded or tally.failed}
    _store_health(session, tallies)
    recorded.succeeded = len(delivered)
    for endpoint, tally in tallies.items():
        if tally.reason:
            recorded.disablings[endpoint] = disable_and_trace(session, endpoint, tally.reason)
    add_pending(session, pending)
    add_attempts(session, now, ((t.owner, endpoint, t.succeeded, t.failed) for endpoint, t in tallies.items()))
    for owner in {tally.owner for tally in tallies.values()} if log_size else ():
        trim_log(session, owner, log_size or 0)
    return recorded


def _store_attempts(session: Session, now: float, attempts: list[Any], delivered: list[int], failed: list[Any]) -> None:
    session.execute_rows(
        """INSERT INTO hookwright_attempts SELECT * FROM {rows delivery BIGINT, number BIGINT, started BIGINT,
        duration BIGINT, status BIGINT, error TEXT, reply BYTEA, log TEXT} WHERE true ON CONFLICT DO NOTHING""",
        attempts,
    )
    if delivered:
        session.execute(
            "UPDATE hookwright_deliveries SET state = ?, attempts = attempts + 1, due = NULL, updated = ? "
            "WHERE seq {in_list}",
            (SUCCEEDED, now, session.list_of(delivered)),
        )
    session.execute_rows(
        """UPDATE hookwright_deliveries SET updated = ?1, state = r.state, due = r.due, attempts = attempts + 1
        FROM {rows number BIGINT, state BIGINT, due DOUBLE PRECISION} WHERE seq = r.number""",
        failed,
        (now,),
    )


def _store_health(session: Session, tallies: dict[int, _Tally]) -> None:
    session.execute_rows(
        """UPDATE hookwright_lanes SET failures = r.run, last_success = coalesce(r.success, last_success),
            last_failure = coalesce(r.failure, last_failure), last_error = coalesce(r.error, last_error)
        FROM {rows lane BIGINT, run BIGINT, success DOUBLE PRECISION, failure DOUBLE PRECISION, error TEXT}
        WHERE endpoint = r.lane""",
        [(lane, t.failures, t.last_success, t.last_failure, t.last_error) for lane, t in tallies.items()],
    )
