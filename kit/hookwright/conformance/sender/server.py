"""The scripted receiver: it answers, fails, stalls, drops connections and redirects, and records what arrives."""

import contextlib
import math
import selectors
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from email.utils import formatdate
from http import HTTPStatus
from typing import Any

from pytest_httpserver.httpserver import HTTPServerBase
from werkzeug import Request, Response
from werkzeug.exceptions import ClientDisconnected
from werkzeug.serving import WSGIRequestHandler

from hookwright.conformance.sender.record import Attempt, Delivery
from hookwright.conformance.sender.script import Answer, Scenario
from hookwright.contract import Profile
from hookwright.ports import address, open_port

MAX_BODY_BYTES = 25 * 2**20
MAX_ATTEMPTS = 100  # kept for one event; a sender that sends more is told 200, to make it stop
MAX_STRAYS = 20
READ_SECONDS = 10.0
COOKIE = "hookwright_probe"
MOVED = "/moved/"

Router = Callable[[str, Attempt], Delivery | None]


class _Handler(WSGIRequestHandler):
    timeout = READ_SECONDS
    protocol_version = "HTTP/1.1"

    def make_environ(self) -> Any:
        # WSGI changes the case of header names, and drops those with an underscore.
        return {**super().make_environ(), "hookwright.headers": self.headers.items()}

    def log(self, type: str, message: str, *args: Any) -> None:
        pass


class ScriptedReceiver(HTTPServerBase):
    """A fake receiver. `script(500, Answer.drop(), 200)` returns a URL that answers so, and its list of attempts."""

    def __init__(
        self, profile: Profile | None = None, host: str = "127.0.0.1", port: int = 0, public_url: str | None = None
    ) -> None:
        super().__init__(host, port, threaded=True)
        self.profile, self.public_url = profile, public_url
        self.lock = threading.RLock()  # held while a delivery changes
        self.strays: list[Attempt] = []
        self.route: Router = lambda path, attempt: self._scripted.get(path)
        self._scripted: dict[str, Delivery] = {}
        self._redirected: list[Delivery] = []
        self._stopping = threading.Event()
        self._epoch = time.time() - time.monotonic()

    def now(self) -> float:
        """Unix time that no change of the system's clock can move."""
        return self._epoch + time.monotonic()

    def url_for(self, suffix: str) -> str:
        if self.public_url:
            return self.public_url.rstrip("/") + suffix
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{address(host, self.port)}{suffix}"

    def script(self, *answers: Answer | int) -> tuple[str, list[Attempt]]:
        """A new URL that gives these answers in turn, repeating the last, and the list that its requests join."""
        path = f"/{len(self._scripted) + 1}"
        steps = tuple(Answer(answer) if isinstance(answer, int) else answer for answer in answers or (200,))
        self._scripted[path] = Delivery(Scenario(path, steps))
        return self.url_for(path), self._scripted[path].attempts

    def start(self) -> None:
        open_port(self.host, self.port, "--listen").close()
        self._stopping.clear()
        super().start()

    def thread_target(self) -> None:
        assert self.server is not None
        self.server.RequestHandlerClass = _Handler
        self.server.serve_forever(poll_interval=0.05)

    def stop(self) -> None:
        self._stopping.set()
        super().stop()

    def application(self, request: Request) -> Response:
        return self.dispatch(request)  # the base class would read the body without a limit, and keep it

    def dispatch(self, request: Request) -> Response:
        attempt = self._read(request)
        handshake = self.profile and self.profile.handshake
        if handshake and (echo := handshake.answer(attempt.headers, attempt.payload)) is not None:
            return Response(echo.encode(errors="replace"), mimetype="text/plain")
        with self.lock:
            delivery = self._file(request.path, attempt)
        if delivery is None:
            attempt.ended = self.now()
            return Response(status=attempt.answer.status)
        return self._play(delivery, attempt, request.environ["werkzeug.socket"])

    def _read(self, request: Request) -> Attempt:
        at, headers = self.now(), dict[str, str]()
        for name, value in request.environ["hookwright.headers"]:
            headers[name] = f"{headers[name]}, {value}" if name in headers else value.strip(" \t")
        attempt = Attempt(self.url_for(request.path), headers, b"", at, request.method)
        body = bytearray()
        try:
            while len(body) <= MAX_BODY_BYTES and (part := request.stream.read(2**16)):
                body += part
        except (ClientDisconnected, OSError, ValueError):
            attempt.problem = "stopped short of its declared length"
        if len(body) > MAX_BODY_BYTES:
            attempt.problem = f"is larger than the limit of {MAX_BODY_BYTES // 2**20} MiB"
            del body[2**16 :]
        attempt.body = bytes(body)
        return attempt

    def _file(self, path: str, attempt: Attempt) -> Delivery | None:
        """Add a request to the record. Returns its delivery if there is a script to play."""
        _, moved, number = path.rpartition(MOVED)
        for index, delivery in enumerate(self._redirected):
            if moved and number == str(index):
                attempt.label = f"{delivery.scenario.name}, at the redirect's target"
                _keep(delivery.followed, attempt, MAX_ATTEMPTS)
                return None
        # Dashboards and browsers look at a URL before they use it.
        looking = attempt.method in ("GET", "HEAD", "OPTIONS") and not attempt.body
        if looking or (found := self.route(path, attempt)) is None:
            attempt.label, attempt.answer = "outside any scenario", Answer(200 if looking else 404)
            _keep(self.strays, attempt, MAX_STRAYS)
            return None
        if len(found.attempts) >= MAX_ATTEMPTS:
            return None
        if found.attempts and found.attempts[-1].body == attempt.body:  # keep one copy of a large body
            attempt.body, attempt.payload = found.attempts[-1].body, found.attempts[-1].payload
        attempt.answer = Answer(400) if attempt.problem else found.scenario.answer(len(found.attempts))
        attempt.label = f"{found.scenario.name}, attempt {len(found.attempts) + 1}"
        found.attempts.append(attempt)
        return found

    def _play(self, delivery: Delivery, attempt: Attempt, connection: socket.socket) -> Response:
        answer = attempt.answer
        hung_up = bool(answer.seconds) and self._hold(connection, answer, attempt.at + answer.seconds)
        with self.lock:
            if not self._stopping.is_set():
                attempt.hung_up, attempt.ended = hung_up, self.now()
            if answer.act == "answer" and attempt.ended and not hung_up:
                attempt.response_headers = self._headers(delivery, answer, attempt.ended)
                attempt.response_body = _body(answer.status)
                return Response(attempt.response_body, answer.status, attempt.response_headers)
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
        raise ConnectionAbortedError  # Werkzeug takes this to mean that there is nobody to answer

    def _headers(self, delivery: Delivery, answer: Answer, now: float) -> dict[str, str]:
        headers = {"Content-Type": "text/plain", "Set-Cookie": f"{COOKIE}=1; Path=/"}
        if answer.retry_after is not None:
            date = formatdate(math.ceil(now + answer.retry_after), usegmt=True)
            headers["Retry-After"] = date if answer.as_date else str(answer.retry_after)
        if answer.redirects:
            if delivery not in self._redirected:
                self._redirected.append(delivery)
            headers["Location"] = self.url_for(f"{MOVED}{self._redirected.index(delivery)}")
        return headers | dict(answer.headers)

    def _hold(self, connection: socket.socket, answer: Answer, until: float) -> bool:
        """Keep a connection open, trickling if the answer says so. Returns whether the sender closed it."""
        head = f"HTTP/1.1 {answer.status} Slow\r\nContent-Type: text/plain\r\nContent-Length: 1000000\r\n\r\n"
        try:
            # A client that closes its own half as soon as it has written is still listening.
            listening = [] if _closed(connection, 0) else [connection]
            if answer.act == "trickle":
                connection.sendall(head.encode())
            while (left := until - self.now()) > 0 and not self._stopping.is_set():
                if answer.act == "trickle":
                    connection.sendall(b".")
                if not listening:
                    self._stopping.wait(min(left, 0.1))
                elif _closed(connection, min(left, 0.1)):
                    return True
        except OSError:
            return True
        return False


def _closed(connection: socket.socket, seconds: float) -> bool:
    with selectors.DefaultSelector() as selector:
        selector.register(connection, selectors.EVENT_READ)
        return bool(selector.select(seconds)) and not connection.recv(2**16)


def _body(status: int) -> bytes:
    """Never JSON, and sometimes empty: a sender must go by the status alone."""
    if status in (202, 204, 304):
        return b""
    return next((known.phrase for known in HTTPStatus if known == status), "Unusual").encode() + b"\n"


def _keep(attempts: list[Attempt], attempt: Attempt, limit: int) -> None:
    if len(attempts) < limit:
        attempts.append(replace(attempt, body=attempt.body[: 2**16], ended=attempt.at))
