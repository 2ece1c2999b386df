"""The path of a request: verify, read, claim, act, mark done, answer."""

import asyncio
import hashlib
import inspect
import json
import os
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

from hookwright.contract import Contract, Fault, Headers, load_contract, matches
from hookwright.errors import HookwrightError
from hookwright.files import parse_body
from hookwright.receiver.apps import AsgiApp, WsgiApp
from hookwright.receiver.inbox import Claim, Inbox, Stored
from hookwright.receiver.messages import Answer, ReceivedEvent, answer
from hookwright.receiver.upkeep import Upkeep, log
from hookwright.recording import Recorded, to_recorded
from hookwright.signing import Signer, VerificationError
from hookwright.storage import StorageError

Handler = TypeVar("Handler", bound=Callable[[ReceivedEvent], object])

DEFAULT_INBOX = "hookwright-inbox.db"
MAX_BODY = 25 * 2**20
LEASE_SECONDS = 60
KEEP_SECONDS = 30 * 86400
BUSY_SECONDS = 5
MAX_RETRY_SECONDS = 3600

# A sender that adds a field or an enum value breaks these keywords. That is never a reason to refuse.
_GROWTH = ("additionalProperties", "unevaluatedProperties", "enum")

# This process's open receivers that were given no name: where each keeps its ids, and hashes of its secrets.
_unnamed: dict[Inbox, tuple[tuple[Path, str], set[int]]] = {}


class Receiver:
    """Runs handlers on authentic events: at least once, with duplicates suppressed.

    `ack="late"` answers after the handlers have finished. `ack="early"` stores the event, answers, and retries
    failed handlers itself; it is the default where the sender never retries.
    """

    def __init__(
        self,
        contract: Contract | str | os.PathLike[str],
        secrets: str | Sequence[str],
        *,
        inbox: str | os.PathLike[str] = DEFAULT_INBOX,
        name: str | None = None,
        ack: Literal["early", "late"] | None = None,
        reject_invalid: bool = False,
        max_body: int | None = None,
        lease: float = LEASE_SECONDS,
        clock: Callable[[], float] = time.time,
    ) -> None:
        if ack not in (None, "early", "late"):
            raise HookwrightError(f"ack must be 'early' or 'late', not {ack!r}.")
        self.contract = contract if isinstance(contract, Contract) else load_contract(os.fspath(contract))
        self._profile = profile = self.contract.require_profile()
        self._signer = Signer(profile, secrets, clock)
        self.ack = ack or ("early" if profile.retry.delays == () else "late")
        self.max_body = max_body or profile.max_body or MAX_BODY
        self._reject_invalid = reject_invalid
        self._handlers: list[tuple[tuple[str, ...], Callable[[ReceivedEvent], object]]] = []
        self._others: list[Callable[[ReceivedEvent], object]] = []
        self._inbox = Inbox(inbox, name or self.contract.name, lease, clock)
        if name is None:
            self._take_default_name(inbox, secrets)
        self._upkeep = Upkeep(self._inbox, self._run_stored)
        self.wsgi = WsgiApp(self)
        self.asgi = AsgiApp(self)

    def _take_default_name(self, inbox: str | os.PathLike[str], secrets: str | Sequence[str]) -> None:
        """Two endpoints under one name would each suppress the other's events, and run its stored ones."""
        place = (Path(inbox).absolute(), self.contract.name)
        keys = {hash(secret) for secret in ([secrets] if isinstance(secrets, str) else secrets)}
        if any(place == theirs and not keys & their_keys for theirs, their_keys in list(_unnamed.values())):
            raise HookwrightError(
                f"another receiver for {self.contract.title}, with another secret, uses this inbox. Give each its own "
                "name=, or they would take each other's events. If this one replaces it, close() that one first."
            )
        _unnamed[self._inbox] = place, keys

    def on(self, pattern: str, *more: str) -> Callable[[Handler], Handler]:
        """Register a handler for event names or patterns. "*" takes every event, unknown ones too."""
        self.contract.select((pattern, *more))  # a misspelt name would silently drop its events

        def register(handler: Handler) -> Handler:
            self._handlers.append(((pattern, *more), handler))
            return handler

        return register

    def other(self, handler: Handler) -> Handler:
        """Register a handler for events that no other takes, such as types that the contract does not know."""
        self._others.append(handler)
        return handler

    def start(self) -> None:
        """Resume stored events now, not at the first request. Call it after the handlers are registered."""
        self._upkeep.start()

    def close(self) -> None:
        """Wait for stored events that are running. The rest resume at the next start."""
        self._upkeep.stop()
        self._inbox.close()
        _unnamed.pop(self._inbox, None)

    def handle(self, body: bytes, headers: Headers) -> Answer:
        """Deal with one POST, given its raw body. Blocks while handlers run; from async code use `asgi`."""
        self.start()
        if len(body) > self.max_body:
            return answer(413, "too large")
        try:
            self._signer.verify(body, headers)
        except VerificationError as error:
            log.warning("Refused a request: %s", error)
            return answer(401, "unauthorized")
        event, key, keep = self._read(body, headers)
        handshake = self._profile.handshake
        if handshake and (echo := handshake.answer(headers, event.payload)) is not None:
            return answer(200, echo)
        if self._reject_invalid and any(fault.keyword not in _GROWTH for fault in event.faults):
            log.warning("Refused the invalid event %r: %r", event.id, str(event.faults[0]))
            return answer(422, "\n".join(map(str, event.faults)))
        try:
            return self._accept(event, key, keep)
        except StorageError as error:
            log.error("The inbox failed, so event %r is left to the sender's retry: %s", event.id, error)
            return answer(500, "failed")

    def _read(self, body: bytes, headers: Headers) -> tuple[ReceivedEvent, str, float]:
        """The event, its key in the inbox, and how long to keep that key."""
        headers = {name.lower(): value for name, value in headers.items()}
        payload, profile = parse_body(body), self._profile
        name = self.contract.name_of(payload, headers)
        faults = []
        if payload is None:
            faults = [Fault("", "json", "the body is not a JSON event")]
        elif self.contract.find(name) or (name is None and self.contract.events):
            faults = self.contract.validate(payload, name, formats=False)
        if (event_id := profile.event.read_id(headers, payload)) is not None:
            key = "id:" + hashlib.sha256(event_id.encode(errors="surrogatepass")).hexdigest()
            keep = max(KEEP_SECONDS, profile.retry.seconds)
        else:  # two real events can have the same body, so this key is kept no longer than a copy can come
            event_id = hashlib.sha256(body).hexdigest()
            key = "body:" + event_id
            keep = profile.retry.seconds + max(LEASE_SECONDS, (profile.timestamp and profile.timestamp.max_age) or 0)
        return ReceivedEvent(event_id, name, payload, faults, body, headers), key, keep

    def _accept(self, event: ReceivedEvent, key: str, keep: float) -> Answer:
        early = self.ack == "early"
        inbox = self._inbox
        claim = inbox.store(key, Recorded(event.headers, event.body).to_line()) if early else inbox.claim(key, keep)
        if claim == "running":
            log.info("Event %r is still running; the sender is asked to retry.", event.id)
            return answer(503, "busy", {"Retry-After": str(BUSY_SECONDS)})
        if not isinstance(claim, Claim):
            if key.startswith("body:"):
                log.warning("Suppressed an event that has no id and the body of an earlier one: %s", event.id)
            else:
                log.info("Suppressed a duplicate of event %r.", event.id)
            return answer(self._success(200), "duplicate")
        if early:
            self._upkeep.wake()
            return answer(self._success(202), "accepted")
        return answer(self._success(200), "done") if self._act(event, claim, keep) else answer(500, "failed")

    def _success(self, preferred: int) -> int:
        """The preferred status, unless the sender would take it for a failure."""
        usable = (status for status in (preferred, *range(200, 300)) if self._profile.outcome(status) == "success")
        return next(usable, preferred)

    def _run_stored(self, stored: Stored) -> None:
        request = to_recorded(json.loads(stored.request), "inbox")
        event, _, keep = self._read(request.body, request.headers)
        self._act(event, stored.claim, keep, retry_in=min(2 ** min(stored.attempts - 1, 20), MAX_RETRY_SECONDS))

    def _act(self, event: ReceivedEvent, claim: Claim, keep: float, retry_in: float = 0) -> bool:
        try:
            with self._upkeep.holding(claim):
                for handler in self._handlers_for(event.name):
                    if inspect.isawaitable(result := handler(event)):
                        self._await(result)
        except (Exception, asyncio.CancelledError) as error:
            then = f"it runs again in {retry_in:g} s" if retry_in else "the sender is asked to retry"
            log.error("A handler failed on event %r, so %s.", event.id, then, exc_info=error)
            self._inbox.release(claim, retry_in)
            return False
        self._inbox.finish(claim, keep)
        return True

    def _handlers_for(self, name: str | None) -> list[Callable[[ReceivedEvent], object]]:
        known = name if name and (not self.contract.events or self.contract.find(name)) else None
        return [
            handler
            for patterns, handler in self._handlers
            if any(pattern == "*" or (known and matches(pattern, known)) for pattern in patterns)
        ] or self._others

    def _await(self, result: Awaitable[Any]) -> None:
        """Finish an async handler: on the application's loop under ASGI, since its pools belong to that loop."""

        async def finish() -> None:
            await result

        if (loop := self.asgi.loop) and loop.is_running():
            asyncio.run_coroutine_threadsafe(finish(), loop).result()
        else:
            asyncio.run(finish())
