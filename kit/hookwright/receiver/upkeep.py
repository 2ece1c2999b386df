"""A receiver's background work: renewing leases, running stored events, and pruning."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hookwright.receiver.inbox import Claim, Inbox, Stored
from hookwright.storage import StorageError

log = logging.getLogger("hookwright.receiver")

STORED_AT_ONCE = 16
POLL_SECONDS = 0.5
PRUNE_SECONDS = 60


class Upkeep:
    def __init__(self, inbox: Inbox, run_stored: Callable[[Stored], None]) -> None:
        self._inbox, self._run_stored = inbox, run_stored
        self._held: set[Claim] = set()
        self._workers: set[threading.Thread] = set()
        self._thread: threading.Thread | None = None
        self._process = 0  # threads do not survive a fork, so each process starts its own
        self._starting = threading.Lock()
        self._wake, self._stopping = threading.Event(), threading.Event()

    def start(self) -> None:
        if self._process == os.getpid():
            return
        with self._starting:
            if self._process != os.getpid():
                self._held, self._workers = set(), set()
                self._stopping.clear()
                self._thread = threading.Thread(target=self._loop, name="hookwright-upkeep", daemon=True)
                self._thread.start()
                self._process = os.getpid()

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        """Take no more stored events, and wait for those that are running."""
        if self._thread and self._process == os.getpid():
            self._stopping.set()
            self.wake()
            self._thread.join()
        self._process = 0

    @contextmanager
    def holding(self, claim: Claim) -> Iterator[None]:
        """Renew a claim's lease for as long as the block runs."""
        self._held.add(claim)
        try:
            yield
        finally:
            self._held.discard(claim)

    def _loop(self) -> None:
        renew_at = prune_at = 0.0
        while self._workers or not self._stopping.is_set():
            self._wake.clear()
            now = time.monotonic()
            try:
                if now >= renew_at and self._held:
                    self._inbox.renew(list(self._held))
                    renew_at = now + self._inbox.lease / 3
                if not self._stopping.is_set():
                    self._start_due()
                if now >= prune_at and not self._inbox.prune():
                    prune_at = now + PRUNE_SECONDS
            except StorageError as error:
                log.error("The inbox is failing, and will be tried again: %s", error)
            self._wake.wait(min(POLL_SECONDS, self._inbox.lease / 6))

    def _start_due(self) -> None:
        for stored in self._inbox.take_due(STORED_AT_ONCE - len(self._workers)):
            worker = threading.Thread(target=self._work, args=(stored,), name="hookwright-handler", daemon=True)
            self._workers.add(worker)
            worker.start()

    def _work(self, stored: Stored) -> None:
        try:
            self._run_stored(stored)
        except StorageError as error:
            log.error("The inbox failed, so an event will run again after its lease: %s", error)
        finally:
            self._workers.discard(threading.current_thread())
            self.wake()
