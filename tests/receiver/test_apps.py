import asyncio
import io

import pytest
from werkzeug.test import Client

from hookwright import Receiver, load_contract
from tests.receiver.harness import SECRET, signed

OCEAN = load_contract("nameocean")


@pytest.fixture
def receiver(tmp_path):
    receiver = Receiver(OCEAN, SECRET, inbox=tmp_path / "inbox.db", max_body=2000)
    yield receiver
    receiver.close()


def through_wsgi(receiver, body, headers, method="POST"):
    return Client(receiver.wsgi).open("/any/path", method=method, data=body, headers=headers).status_code


def through_chunked_wsgi(receiver, body, headers, method="POST"):
    chunked = {"wsgi.input_terminated": True, "wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": ""}
    return Client(receiver.wsgi).open(method=method, headers=headers, environ_overrides=chunked).status_code


async def call_asgi(receiver, body, headers, method="POST"):
    parts = [{"type": "http.request", "body": bytes([byte]), "more_body": True} for byte in body]
    parts, sent = iter([*parts, {"type": "http.request"}]), []

    async def receive():
        return next(parts)

    async def send(message):
        sent.append(message)

    pairs = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
    await receiver.asgi({"type": "http", "method": method, "headers": pairs}, receive, send)
    return sent[0]["status"]


def through_asgi(*request, **options):
    return asyncio.run(call_asgi(*request, **options))


@pytest.mark.parametrize("post", [through_wsgi, through_chunked_wsgi, through_asgi])
def test_each_way_in_gives_the_same_answers(receiver, post):
    seen = []
    receiver.on("*")(seen.append)
    body, headers = signed(OCEAN, change={"note": "café 🚀"})
    assert post(receiver, body, {}) == 401
    assert post(receiver, body, headers, method="GET") == 405
    assert post(receiver, *signed(OCEAN, body=b" " * 2001)) == 413
    assert post(receiver, *signed(OCEAN, body=b" " * 9000)) == 413
    assert post(receiver, body, headers) == 200
    assert [event.body for event in seen] == [body]


def test_an_async_handler_runs_on_the_applications_loop(receiver):
    loops = []

    @receiver.on("*")
    async def note(event):
        loops.append(asyncio.get_running_loop())

    async def main():
        assert await call_asgi(receiver, *signed(OCEAN)) == 200
        assert loops == [asyncio.get_running_loop()]

    asyncio.run(main())
