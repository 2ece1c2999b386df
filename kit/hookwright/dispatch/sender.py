"""The worker's network thread. It signs and starts jobs, fairly and within each endpoint's limits."""

import heapq
import os
import threading
import time
from collections import deque
from functools import lru_cache

import pycurl

from hookwright import bodies
from hookwright.contract import Profile, pointer
from hookwright.dispatch.guard import Guard
from hookwright.dispatch.lanes import Job, Lane, Result
from hookwright.dispatch.lookups import Lookups
from hookwright.dispatch.policy import Policy
from hookwright.dispatch.transport import REFUSED, Transport
from hookwright.errors import HookwrightError
from hookwright.outgoing import event_headers
from hookwright.text import printable, shorten

STARTS_PER_ROUND = 24  # few, so that quick receivers are served over few connections
QUICK = 1.0  # seconds within which an endpoint counts as answering promptly
LOOKUP_POLL = 0.01
# The share of all slots that may be in use when a request starts. Slow endpoints can never take them all.
FIRST_REQUEST, QUICK_ENDPOINT, THE_REST = range(3)
_SHARES = (1, 0.85, 0.5)
# Stand-ins for the ids, which were checked to be fit for a header when they were published.
_EVENT_ID, _DELIVERY_ID = os.urandom(16).hex(), os.urandom(16).hex()


class Sender:
    def __init__(self, profile: Profile, policy: Policy, guard: Guard, slots: int) -> None:
        self._profile, self._policy, self._guard = profile, policy, guard
        self._transport = Transport(guard, policy.timeout, profile.retry.stop_header, slots)
        self._ceilings = [max(1, int(slots * share)) for share in _SHARES]
        self._stalled = policy.timeout * 0.9
        self._quick = min(QUICK, self._stalled)
        self._queues: list[deque[Lane]] = [deque() for _ in _SHARES]
        self._announced: deque[Lane] = deque()
        self._paused: list[tuple[float, int, Lane]] = []  # a heap, by when a rate limit next allows a request
        self._lookups = Lookups(guard.addresses, policy.timeout)
        self._lines_for = lru_cache(maxsize=1024)(self._event_lines)
        self._allowed_until = 0.0
        self._running = 0
        self.finished: deque[Result] = deque()
        self.signal = threading.Event()  # set when `signal_at` results are waiting
        self.signal_at = 1

    @property
    def busy(self) -> bool:
        return self._running > 0

    def announce(self, lanes: list[Lane]) -> None:
        """Say, from any thread, that lanes have new jobs or settings."""
        if lanes:
            self._announced.extend(lanes)
            self.wake()

    def allow_until(self, deadline: float) -> None:
        """No request starts after this, since the leases may then be another worker's."""
        self._allowed_until = deadline
        self.wake()

    def wake(self) -> None:
        self._transport.wake()

    def close(self) -> None:
        self._transport.close()

    def round(self) -> None:
        """Start what may start, wait for the network, and collect what has ended."""
        now = time.monotonic()
        while self._announced:
            self._enqueue(self._announced.popleft())
        while self._paused and self._paused[0][0] <= now:
            lane = heapq.heappop(self._paused)[2]
            lane.paused = False
            self._enqueue(lane)
        more = now < self._allowed_until and self._start_some(now)
        ended = self._transport.wait(0 if more else max(0, min(1, self._paused[0][0] - now)) if self._paused else 1)
        now, successes, finish = time.time(), self._policy.successes, self.finished.append
        for call, code, message in ended:
            lane, job, started = call.context
            call.context = None
            lane.running -= 1
            lane.latency = duration = now - started
            if error := code and call.error(code, message, self._policy.timeout):
                finish(Result(lane, job, started, duration, None, shorten(printable(error), 200), call.reply))
            else:
                status = call.curl.getinfo(pycurl.RESPONSE_CODE)
                wait = 0 if status in successes else call.curl.getinfo(pycurl.RETRY_AFTER)
                finish(Result(lane, job, started, duration, status, None, call.reply, wait, call.stop))
            self._enqueue(lane)
        self._running -= len(ended)
        if len(self.finished) >= self.signal_at and not self.signal.is_set():
            self.signal.set()

    def _enqueue(self, lane: Lane) -> None:
        if not lane.waiting or lane.running >= lane.route.concurrency or lane.paused:
            return
        if not lane.running and lane.latency < self._stalled:
            rank = FIRST_REQUEST
        else:
            rank = QUICK_ENDPOINT if 0 < lane.latency < self._quick else THE_REST
        if not lane.queued & 1 << rank:
            lane.queued |= 1 << rank
            self._queues[rank].append(lane)

    def _pause(self, lane: Lane, until: float) -> None:
        lane.paused = True
        heapq.heappush(self._paused, (until, id(lane), lane))

    def _start_some(self, now: float) -> bool:
        """Returns whether more could start at once."""
        more = False
        for rank, (queue, ceiling) in enumerate(zip(self._queues, self._ceilings, strict=True)):
            for _ in range(STARTS_PER_ROUND):
                if not queue or self._running >= ceiling:
                    break
                lane = queue.popleft()
                lane.queued ^= 1 << rank
                if lane.paused or lane.running >= lane.route.concurrency:
                    continue
                if lane.next_start > now:
                    self._pause(lane, lane.next_start)
                elif self._start(lane, now):
                    self._enqueue(lane)
            else:
                more = True
        return more

    def _start(self, lane: Lane, now: float) -> bool:
        route, proxy, pin = lane.route, None, None
        addresses = self._lookups.get(route.host, now) if route.host else []
        if addresses is None:
            self._pause(lane, now + LOOKUP_POLL)
            return False
        try:
            job = lane.waiting.popleft()
        except IndexError:  # the feeder has closed the lane
            return False
        if route.interval:  # making up for the moment by which a timer fires late
            lane.next_start = max(lane.next_start, now - 0.002) + route.interval
        started = time.time()
        try:
            if route.host and not addresses:
                raise HookwrightError("could not resolve the host")
            if route.proxy:
                proxy = (route.proxy, self._choose(addresses, route.url, job))
            elif route.host:
                pin = f"+{route.host}:{route.port}:{','.join(f'[{at}]' if ':' in at else at for at in addresses)}"
            _, _, delivery_id, event_id, name, attempts, _, body = job
            if (window := self._profile.timestamp) and window.at.body:
                body = _restamped(body, window.at.body, int(started * window.per_second))
            fixed, with_ids = self._lines_for(name, attempts + 1)
            lines = [line.format(event_id, delivery_id) for line in with_ids]
            lines += fixed
            lines += map(": ".join, route.signer.sign(body, event_id=event_id, now=started).items())
            self._transport.start(route.url, lines, body, proxy, pin, (lane, job, started))
        except HookwrightError as error:
            self.finished.append(Result(lane, job, started, 0, None, str(error), b""))
        else:
            lane.running += 1
            self._running += 1
        return True

    def _event_lines(self, name: str, attempt: int) -> tuple[list[str], list[str]]:
        """The header lines that do not depend on the ids, and templates of those that do."""
        headers = event_headers(self._profile, event_id=_EVENT_ID, name=name, delivery_id=_DELIVERY_ID, attempt=attempt)
        signed = self._profile.event.id[0].header if "{id}" in self._profile.signature.signs else None
        fixed, with_ids = ["Expect:"], []
        for line in (f"{header}: {value}" for header, value in headers.items() if header != signed):
            if _EVENT_ID in line or _DELIVERY_ID in line:
                line = line.replace("{", "{{").replace("}", "}}")
                with_ids.append(line.replace(_EVENT_ID, "{0}").replace(_DELIVERY_ID, "{1}"))
            else:
                fixed.append(line)
        return fixed, with_ids

    def _choose(self, addresses: list[str], url: str, job: Job) -> str:
        allowed = [each for each in addresses if not self._guard.refusal(each, secure=url.startswith("https:"))]
        if not allowed:
            raise HookwrightError(REFUSED)
        return allowed[job[5] % len(allowed)]  # a retry tries the next


def _restamped(body: bytes, at: str, timestamp: int) -> bytes:
    """Where the signed time is in the body, a retry needs a new one."""
    payload = bodies.read(body)
    pointer.put(payload, at, timestamp)
    return bodies.encode(payload)
