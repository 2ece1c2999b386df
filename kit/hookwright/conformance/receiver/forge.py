"""Builds requests: sound ones, and ones that are wrong in one chosen way."""

import base64
import copy
import os
import time
from collections.abc import Callable, Sequence
from typing import Any

from hookwright.bodies import encode
from hookwright.conformance.receiver.events import Events
from hookwright.conformance.receiver.model import Request
from hookwright.contract import pointer
from hookwright.files import parse_body
from hookwright.outgoing import event_headers
from hookwright.samples import Message
from hookwright.signing import ENCODINGS, derive_key, signature

MAX_BACKDATING = 10

Signatures = Callable[[bytes], Sequence[str | bytes]]  # the right MAC → what to send: MACs, or text as it is


class Forge:
    def __init__(self, events: Events, secret: str, clock: Callable[[], float] = time.time) -> None:
        self.events, self.profile, self.secret, self.clock = events, events.profile, secret, clock
        self.scheme = self.profile.signature
        self.header = self.scheme.at.header or ""
        self.key = derive_key(self.scheme.key, secret)
        self.encode_mac = ENCODINGS[self.scheme.encoding]
        self.latency = 0.0  # how long the receiver takes to answer, which edges of the time window allow for
        self.skew = 0.0  # how far the receiver's clock is ahead of ours
        self._signed: set[tuple[str, str]] = set()  # (event id, time)

    def request(
        self,
        message: Message | None = None,
        *,
        age: float = 0,
        time_text: str | None = None,
        key: bytes | None = None,
        attempt: int = 1,
        serialise: Callable[[Any], bytes] = encode,
        signatures: Signatures = lambda mac: [mac],
    ) -> Request:
        """A request signed now, or `age` seconds ago. With no options it is just what the vendor would send."""
        message, window = message or self.events.new(), self.profile.timestamp
        headers = event_headers(self.profile, event_id=message.id, name=message.name, attempt=attempt)
        payload = message.payload
        time_text = self.time_text(age) if time_text is None else time_text
        if window:
            window.at.write(headers, time_text)
            if window.at.body:
                payload = copy.deepcopy(payload)
                pointer.put(payload, window.at.body, int(time_text) if time_text.isdecimal() else time_text)
        self._signed.add((message.id, time_text))
        body = serialise(payload)
        mac = self._decode_mac(signature(self.profile, self.key if key is None else key, body, time_text, message.id))
        for item in signatures(mac):
            self.scheme.at.write(headers, item if isinstance(item, str) else self.encode_mac(item))
        return Request(headers, body, message, self.events.has_id)

    def attempt(self, message: Message, **options: Any) -> Request:
        """A delivery with a time of its own, as real retries have: a receiver may refuse a signature seen before."""
        window = self.profile.timestamp
        if window is None or options.get("time_text"):
            return self.request(message, **options)
        # Dating it a little back saves waiting for the next second.
        room = MAX_BACKDATING if window.max_age is None else min(MAX_BACKDATING, window.max_age - 3 - 2 * self.latency)
        while True:
            for age in range(max(0, int(room)) + 1):
                if (message.id, text := self.time_text(age)) not in self._signed:
                    options["time_text"] = text
                    return self.request(message, **options)
            time.sleep(0.05)

    def forged(self, message: Message | None = None, **options: Any) -> Request:
        return self.request(message, key=os.urandom(32), **options)

    def time_text(self, age: float = 0) -> str:
        window = self.profile.timestamp
        return str(int((self.clock() + self.skew - age) * window.per_second)) if window else ""

    def time_of(self, request: Request) -> str:
        window = self.profile.timestamp
        return (window.at.read(request.headers, parse_body(request.body)) if window else None) or ""

    def right_signature(self, request: Request) -> str:
        return signature(self.profile, self.key, request.body, self.time_of(request), request.message.id)

    def proof(self, request: Request) -> dict[str, str]:
        """The headers that carry a request's signature and time."""
        names = (self.header, self.profile.timestamp and self.profile.timestamp.at.header)
        return {name: request.headers[name] for name in names if name and name in request.headers}

    def _decode_mac(self, text: str) -> bytes:
        if self.scheme.encoding == "hex":
            return bytes.fromhex(text)
        return base64.urlsafe_b64decode(text + "==")  # which also reads the standard alphabet
