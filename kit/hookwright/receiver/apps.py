"""A receiver as a WSGI and an ASGI application. Both answer on any path."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from http import HTTPStatus
from typing import Any, Protocol
from wsgiref.types import StartResponse, WSGIEnvironment

from hookwright.contract import Headers
from hookwright.receiver.messages import Answer, answer

Message = MutableMapping[str, Any]

# Handlers may block, so ASGI requests get threads of their own rather than the loop's few.
ASGI_THREADS = 64

_ONLY_POST = answer(405, "send a POST", {"Allow": "POST"})
_TOO_LARGE = answer(413, "too large")


class Service(Protocol):
    max_body: int

    def handle(self, body: bytes, headers: Headers) -> Answer: ...
    def start(self) -> None: ...
    def close(self) -> None: ...


class WsgiApp:
    def __init__(self, service: Service) -> None:
        self._service = service

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        body, status, headers = self._answer(environ)
        start_response(f"{status} {HTTPStatus(status).phrase}", [*headers.items(), ("Content-Length", str(len(body)))])
        return [body]

    def _answer(self, environ: WSGIEnvironment) -> Answer:
        from werkzeug.datastructures import EnvironHeaders
        from werkzeug.exceptions import ClientDisconnected, RequestEntityTooLarge
        from werkzeug.wsgi import get_input_stream

        if environ["REQUEST_METHOD"] != "POST":
            return _ONLY_POST
        try:  # a chunked body is cut at the limit, so one byte more is read to show that it was too long
            body = get_input_stream(environ, max_content_length=self._service.max_body + 1).read()
        except RequestEntityTooLarge:
            return _TOO_LARGE
        except ClientDisconnected:
            return answer(400, "the body is incomplete")
        return self._service.handle(body, dict(EnvironHeaders(environ)))


class AsgiApp:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._threads = ThreadPoolExecutor(ASGI_THREADS, "hookwright-request")
        self.loop: asyncio.AbstractEventLoop | None = None

    async def __call__(
        self, scope: Message, receive: Callable[[], Awaitable[Message]], send: Callable[[Message], Awaitable[None]]
    ) -> None:
        self.loop = asyncio.get_running_loop()
        if scope["type"] == "lifespan":
            await receive()
            self._service.start()
            await send({"type": "lifespan.startup.complete"})
            await receive()
            await asyncio.to_thread(self._service.close)
            await send({"type": "lifespan.shutdown.complete"})
        elif scope["type"] == "http":
            body, status, headers = await self._answer(scope, receive)
            pairs = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
            await send({"type": "http.response.start", "status": status, "headers": pairs})
            await send({"type": "http.response.body", "body": body})

    async def _answer(self, scope: Message, receive: Callable[[], Awaitable[Message]]) -> Answer:
        if scope["method"] != "POST":
            return _ONLY_POST
        headers: dict[str, str] = {}
        for raw_name, raw_value in scope["headers"]:
            name, value = raw_name.decode("latin-1").lower(), raw_value.decode("latin-1")
            headers[name] = f"{headers[name]},{value}" if name in headers else value  # as WSGI servers join them
        declared = headers.get("content-length", "")
        if declared.isdecimal() and float(declared) > self._service.max_body:
            return _TOO_LARGE
        body, more = bytearray(), True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return answer(400, "the body is incomplete")
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > self._service.max_body:
                return _TOO_LARGE
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._threads, copy_context().run, self._service.handle, bytes(body), headers)
