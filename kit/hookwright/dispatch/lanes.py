"""What a worker's two threads share. A lane is one endpoint's queue, and one worker at a time leases it."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from hookwright.signing import Signer

# One ready delivery: its number, endpoint, id, event id, event name, attempts, `resent_after`, and body.
Job = tuple[int, int, str, str, str, int, int, bytes]


@dataclass(frozen=True, slots=True)
class Route:
    """An endpoint's settings at one revision."""

    revision: int
    id: str
    owner: str
    url: str = field(repr=False)
    host: str | None  # to look up; None for an address that is dialled directly
    port: int
    proxy: str | None = field(repr=False)
    signer: Signer
    signs_until: float  # when an old secret ends, and the route must be made again
    concurrency: int
    interval: float  # the least time between two requests; 0 for no limit


@dataclass(slots=True, eq=False)
class Lane:
    endpoint: int
    route: Route = None  # type: ignore[assignment]  # set before the first job
    waiting: deque[Job] = field(default_factory=deque)  # the feeder appends; either thread takes

    # The feeder's:
    unsettled: dict[int, int] = field(default_factory=dict)  # body sizes of the jobs fetched and not yet recorded
    window: int = 0  # how many may be unsettled
    held_back: bool = False
    fetched: bool = False
    after: int = 0  # the last delivery fetched, while there are more
    rescan_at: float = 0
    yield_at: float = 0
    moved_at: float = 0
    open: bool = True  # false once the endpoint has stopped, or the lease is lost

    # The sender's:
    running: int = 0
    queued: int = 0  # a bit for each of its queues that the lane stands in
    paused: bool = False
    next_start: float = 0
    latency: float = 0  # of the latest attempt; 0 before the first

    def drop_waiting(self) -> list[Job]:
        dropped = []
        try:
            while True:
                dropped.append(self.waiting.popleft())
        except IndexError:
            return dropped


class Result(NamedTuple):
    lane: Lane
    job: Job
    started: float
    duration: float
    status: int | None
    error: str | None
    reply: bytes
    retry_after: float = 0
    stop: bool = False  # the answer had one of the profile's stop headers

    @property
    def outcome(self) -> str:
        return self.error or f"HTTP {self.status}"
