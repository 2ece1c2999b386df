"""The worker's database thread. Each turn records what has finished, and feeds the sender more.

Leasing whole endpoints, not deliveries, makes reading a delivery free of writes, and makes an endpoint's
concurrency and rate limit hold across any number of workers.
"""

import logging
import random
import secrets
import time
from collections import Counter, defaultdict
from contextlib import suppress

from hookwright.dispatch import ledger
from hookwright.dispatch.cleaning import prune_step, sweep_step, unswept
from hookwright.dispatch.disablings import disable_and_trace
from hookwright.dispatch.lanes import Job, Lane, Result
from hookwright.dispatch.policy import Policy
from hookwright.dispatch.routes import Routes
from hookwright.dispatch.sender import Sender
from hookwright.dispatch.store import Store, lock_endpoint
from hookwright.dispatch.tables import ACTIVE
from hookwright.storage import Session, StorageError

log = logging.getLogger("hookwright.dispatch")

BATCH = 500  # results that are worth a turn; a turn records at most twice as many
MAX_WINDOW = 3 * BATCH
FIRST_WINDOW = 32
FAILING_WINDOW = 8  # of a lane that fails fast while others succeed: a refused connection costs four deliveries
MAX_MOVING = 4 * BATCH  # jobs in lanes that are making progress, past which no new lane is taken
MAX_JOBS = 8000  # past these two, a lane gets one job at a time
MAX_BYTES = 32 * 2**20
MAX_LANES = 5000
MOVING = 0.2  # seconds since its last result within which a lane counts as making progress
LOOK_EVERY = 0.02
PRUNE_EVERY = 600


class Feeder:
    def __init__(self, store: Store, policy: Policy, sender: Sender, lease: float) -> None:
        self._store, self._policy, self._sender, self._lease = store, policy, sender, lease
        self._id = secrets.randbits(62) + 1
        self._routes = Routes(store)
        self.lanes: dict[int, Lane] = {}
        self.idle = False  # nothing is pending, here or with any other worker
        self._results: list[Result] = []  # kept until their transaction has committed
        self._sweeping: set[int] = set()
        self._last_taken = 0
        self._crowded = False  # more lanes are free than there is room for
        self._look_at = self._renew_at = self._prune_at = 0.0
        self._pruned_to = 0

    @property
    def has_chores(self) -> bool:
        return bool(self._sweeping or self._pruned_to)

    def turn(self, *, stopping: bool) -> ledger.Recorded:
        """May raise StorageError, after which it can be called again with nothing lost."""
        now, finished = time.monotonic(), self._sender.finished
        self._results += [finished.popleft() for _ in range(min(len(finished), 2 * BATCH - len(self._results)))]
        free, promote = list[int](), False
        if stopping:
            for lane in self.lanes.values():
                self._close(lane)
        elif now >= self._look_at or not self._sender.busy:
            free, promote = self._look(now)
        return self._write(now, free, promote)

    def feed(self) -> None:
        """Hand the sender more jobs, then take one step of any chore."""
        now = time.monotonic()
        if any(lane.open for lane in self.lanes.values()):
            self._feed(now)
        self._sender.signal_at = max(1, min(BATCH, self._moving(now) // 2))
        for endpoint in list(self._sweeping)[:1]:
            if not sweep_step(self._store, endpoint):
                self._sweeping.remove(endpoint)
        if now >= self._prune_at:
            self._sweeping.update(() if self._pruned_to else unswept(self._store))
            self._pruned_to = after = prune_step(self._store, self._pruned_to) or 0
            self._prune_at = now + (0.01 if after else min(PRUNE_EVERY, self._store.retention))

    def abandon(self) -> None:
        """After an abrupt end, spare the next worker the wait for these lanes."""
        if self.lanes:
            with suppress(StorageError), self._store.database.transaction() as session:
                ledger.release(session, ledger.hold(session, self._id, self.lanes))

    def _moving(self, now: float) -> int:
        return sum(len(lane.unsettled) for lane in self.lanes.values() if now - lane.moved_at < MOVING)

    def _look(self, now: float) -> tuple[list[int], bool]:
        """Lanes to take, and whether retries are due."""
        room = max(0, min((MAX_MOVING + len(self._results) - self._moving(now)), MAX_MOVING))
        sizes = [len(lane.unsettled) for lane in self.lanes.values()]
        usual = min(FIRST_WINDOW, max(4, sum(sizes) // len(sizes))) if sizes else FIRST_WINDOW
        room = min(room // usual, MAX_LANES - len(self.lanes))
        with self._store.database.session() as session:
            ready, due = ledger.glance(session)
        free: list[int] = []
        if ready:
            with self._store.database.reading() as session:
                free = ledger.free_lanes(session, self._last_taken, room + 1)
        self.idle = not ready and due is None
        self._crowded = len(free) > room
        self._look_at = now + (0 if self._crowded else LOOK_EVERY)
        return [each for each in free[:room] if each not in self.lanes], due is not None and due <= time.time()

    def _write(self, now: float, free: list[int], promote: bool) -> ledger.Recorded:
        results, recorded, lanes = self._results, ledger.Recorded(), self.lanes
        settling = Counter(result.lane.endpoint for result in results)
        # A lane is given up once it has had nothing more to fetch, and its rate limit allows the next request.
        done = [
            endpoint
            for endpoint, lane in lanes.items()
            if len(lane.unsettled) == settling[endpoint]
            and (not lane.open or (lane.next_start <= now and (not lane.after or self._yields(lane, now))))
        ]
        renewing = not lanes or now >= self._renew_at
        if not (results or free or promote or done or (lanes and renewing)):
            return recorded
        locking = set(lanes) if renewing else {*settling, *done}
        with self._store.database.transaction() as session:
            session.prefer_indexes()
            held = ledger.hold(session, self._id, locking) if locking else {}
            if held and renewing:
                ledger.renew(session, self._lease, held)
            if results:
                recorded = ledger.record(session, self._policy, self._store.profile.data.get("log_size"), held, results)
            if done:
                ledger.release(session, [endpoint for endpoint in done if endpoint in held])
            if promote:
                ledger.promote(session, time.time())
                free = free or ledger.free_lanes(session, self._last_taken, 0 if self._crowded else FIRST_WINDOW)
            taken = ledger.take(session, self._id, self._lease, [e for e in free if e not in lanes]) if free else []
        self._results = []
        self._settle(results, now)
        lost = locking - held.keys()
        if any(lanes[endpoint].open for endpoint in lost):
            log.warning("This worker stalled for longer than its lease. Another may repeat some of its deliveries.")
        for endpoint in lost | recorded.disablings.keys():
            self._close(lanes[endpoint])
        self._sweeping |= recorded.disablings.keys()
        for endpoint in done:
            del lanes[endpoint]
        if renewing:
            self._renew_at = now + self._lease / 5
            self._sender.allow_until(now + self._lease * 0.8)
        for endpoint in taken:
            lanes[endpoint] = Lane(endpoint, window=FIRST_WINDOW, yield_at=now + random.uniform(1, 3), moved_at=now)
        self._last_taken = free[-1] if free else self._last_taken
        return recorded

    def _settle(self, results: list[Result], now: float) -> None:
        """Only successes widen a window, so an endpoint that fails fast cannot take the others' share."""
        successes, good = dict[Lane, int](), self._policy.successes
        for result in results:
            lane = result.lane
            del lane.unsettled[result.job[0]]
            successes[lane] = successes.get(lane, 0) + (result.status in good)
        others_succeed = any(successes.values())
        for lane, count in successes.items():
            lane.held_back = others_succeed and not count and lane.latency < MOVING
            lane.window = min(MAX_WINDOW, max(FIRST_WINDOW, 3 * count, lane.window * 3 // 4))
            lane.moved_at = now

    def _yields(self, lane: Lane, now: float) -> bool:
        """Whether to let a lane run dry, so that other lanes get their turn, or other workers their share."""
        if not lane.fetched:
            return False
        if self._crowded:
            return True
        return len(self.lanes) > 1 and now - lane.moved_at < MOVING and 0 < now - lane.yield_at < 1

    def _close(self, lane: Lane) -> None:
        lane.open = False
        for job in lane.drop_waiting():
            del lane.unsettled[job[0]]

    def _feed(self, now: float) -> None:
        lanes = [lane for lane in self.lanes.values() if lane.open]
        self._store.vault.unlock()
        with self._store.database.reading() as session:
            fetched = self._fetch(session, lanes, now)
            # Read after the jobs, so that an event published after a rotation is never signed with the old secret.
            routes, broken = self._routes.current(session, [lane.endpoint for lane in lanes])
        fed = []
        for lane in lanes:
            if (route := routes.get(lane.endpoint)) is None:
                self._close(lane)
                self._sweeping.add(lane.endpoint)
                continue
            if lane in fetched:
                jobs, lane.after = fetched[lane]
                lane.fetched = True
                lane.unsettled.update({job[0]: len(job[7]) for job in jobs})
            if route is not lane.route or lane in fetched:
                lane.route = route
                lane.waiting.extend(jobs if lane in fetched else ())
                fed.append(lane)
        self._sender.announce(fed)
        for endpoint, reason in broken.items():
            with self._store.database.transaction() as session:
                if lock_endpoint(session, endpoint) == ACTIVE:
                    disable_and_trace(session, endpoint, reason)

    def _fetch(self, session: Session, lanes: list[Lane], now: float) -> dict[Lane, tuple[list[Job], int]]:
        """Each lane's new jobs, and where to go on from: 0 if it has no more."""
        spare_jobs = MAX_JOBS - sum(len(lane.unsettled) for lane in lanes)
        spare_bytes = MAX_BYTES - sum(sum(lane.unsettled.values()) for lane in lanes)
        by_limit: dict[int, list[Lane]] = defaultdict(list)
        for lane in lanes:
            window = max(lane.window, 2 * lane.route.concurrency if lane.route else 0)
            window = FAILING_WINDOW if lane.held_back else window
            wanted = window - len(lane.unsettled) if spare_jobs > 0 and spare_bytes > 0 else 1 - len(lane.unsettled)
            if now > lane.yield_at + 1:
                lane.yield_at = now + random.uniform(1, 3)
            if wanted > 0 and (4 * wanted >= window or not lane.unsettled) and not self._yields(lane, now):
                step = 1 << max(0, wanted.bit_length() - 3)  # few distinct limits, so few statements
                by_limit[wanted // step * step].append(lane)
                spare_jobs -= wanted
                if now >= lane.rescan_at:  # retries, and late commits, stand before where it had got to
                    lane.after, lane.rescan_at = 0, now + 0.25
        fetched = {}
        for limit, group in by_limit.items():
            skip = [number for lane in group for number in lane.unsettled if number > lane.after]
            found: dict[int, list[Job]] = defaultdict(list)
            for job in ledger.jobs(session, [(lane.endpoint, lane.after) for lane in group], skip, limit):
                found[job[1]].append(job)
            for lane in group:
                jobs = found[lane.endpoint]
                more = len(jobs) == limit
                if not all(job[7] for job in jobs):
                    whole = _with_large_bodies(session, jobs, min(spare_bytes, MAX_BYTES // 4), not lane.unsettled)
                    spare_bytes -= sum(len(job[7]) for job in whole)
                    jobs, more = whole, more or len(whole) < len(jobs)
                fetched[lane] = (jobs, jobs[-1][0] if jobs and more else 0)
        return fetched


def _with_large_bodies(session: Session, jobs: list[Job], spare: int, at_least_one: bool) -> list[Job]:
    whole: list[Job] = []
    for job in jobs:
        if spare <= 0 and (whole or not at_least_one):
            break
        if body := job[7] or ledger.large_body(session, job[0]):
            whole.append((*job[:7], body))
            spare -= len(body)
    return whole
