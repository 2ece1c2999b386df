"""What `listen` adds around a receiver: a server, a recording, diagnosis of refusals, and forwarding."""

import queue
import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from hookwright.conformance.client import Client, require_url
from hookwright.contract import Headers
from hookwright.diagnosis import explain
from hookwright.errors import HookwrightError
from hookwright.ports import open_port
from hookwright.receiver import Answer, ReceivedEvent, Receiver
from hookwright.receiver.apps import WsgiApp
from hookwright.receiver.core import MAX_BODY
from hookwright.receiver.messages import answer
from hookwright.recording import Recorded

# Diagnosis is slow. Past this many waiting refusals, further ones go unexplained rather than pile up.
MAX_WAITING_REFUSALS = 20


class Listener:
    """Records requests and hands them to a receiver. With no receiver it only records, and verifies nothing."""

    def __init__(
        self, receiver: Receiver | None, secrets: Sequence[str], recording: Path | None, say: Callable[[str], None]
    ) -> None:
        self.max_body = receiver.max_body if receiver else MAX_BODY
        self._receiver, self._secrets, self._recording, self._say = receiver, secrets, recording, say
        self._writing = threading.Lock()
        self._refusals: queue.Queue[Recorded] = queue.Queue(MAX_WAITING_REFUSALS)

    def start(self) -> None:
        self._record("")
        if self._receiver:
            self._receiver.start()
            threading.Thread(target=self._explain_refusals, args=(self._receiver,), daemon=True).start()

    def close(self) -> None:
        if self._receiver:
            self._receiver.close()

    def handle(self, body: bytes, headers: Headers) -> Answer:
        request = Recorded(dict(headers), body, round(time.time(), 3))
        if self._recording:
            try:
                self._record(request.to_line())
            except HookwrightError as error:
                self._say(str(error))
                return answer(500, "failed")
        if not self._receiver:
            self._say(f"Recorded a request of {len(body):,} bytes, unverified.")
            return answer(200, "recorded")
        result = self._receiver.handle(body, headers)
        if result.status == 401:
            with suppress(queue.Full):
                self._refusals.put_nowait(request)
        return result

    def _record(self, line: str) -> None:
        if not self._recording:
            return
        try:  # payloads are private, so only the owner may read a new recording
            self._recording.touch(0o600)
            with self._writing, self._recording.open("a") as file:
                file.write(line)
        except OSError as error:
            raise HookwrightError(f"{self._recording}: cannot write it: {error.strerror}.") from None

    def _explain_refusals(self, receiver: Receiver) -> None:
        profile = receiver.contract.require_profile()
        while True:
            request = self._refusals.get()
            for line in explain(profile, self._secrets, request.body, request.headers, request.received):
                self._say(f"  {line}")


class ForwardingFailed(HookwrightError):
    pass


def forwarder(url: str) -> Callable[[ReceivedEvent], None]:
    """An action that POSTs the event's JSON to a URL, and fails unless it answers 2xx."""
    require_url(url, "--forward")
    client = Client()

    def forward(event: ReceivedEvent) -> None:
        headers = {
            "Content-Type": "application/json",
            "Hookwright-Event-Id": _header_text(event.id),
            "Hookwright-Event-Type": _header_text(event.name or ""),
        }
        exchange = client.post(url, headers, event.body)
        if not exchange.ok:
            raise ForwardingFailed(f"forwarding got {exchange.answer}")

    return forward


def _header_text(text: str) -> str:
    """As the generated workflows write it: printable ASCII as it is, and the rest as percent-encoded UTF-8."""
    whole = re.sub(r"[\ud800-\udfff]", "\ufffd", text)
    return re.sub("[^ -~]+", lambda match: quote(match[0]), whole).strip()


class _QuietHandler(WSGIRequestHandler):
    timeout = 60  # a sender that stalls must not hold a thread for good

    def log(self, *args: object) -> None:
        pass


def open_server(listener: Listener, host: str, port: int) -> BaseWSGIServer:
    with open_port(host, port, "--port or --host") as bound:
        app = WsgiApp(listener)
        return make_server(host, port, app, threaded=True, request_handler=_QuietHandler, fd=bound.fileno())
