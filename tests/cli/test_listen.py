import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import requests
from pytest_httpserver import HTTPServer
from werkzeug import Response

from hookwright import Receiver, load_contract
from hookwright.receiver.core import DEFAULT_INBOX
from tests.receiver.harness import SECRET, listening, signed
from tests.support import wait_until

OCEAN = load_contract("nameocean")


@pytest.fixture
def downstream():
    """Keeps each forwarded request, and answers once `go` is set."""
    with HTTPServer("127.0.0.1", threaded=True) as server:
        server.seen, server.go = [], threading.Event()
        server.go.set()

        def keep(request):
            server.seen.append((request.headers["Hookwright-Event-Id"], request.headers["Hookwright-Event-Type"]))
            server.go.wait(30)
            return Response()

        server.expect_request("/").respond_with_handler(keep)
        yield server
        server.go.set()


def post(url, body, headers):
    return requests.post(url + "any/path", data=body, headers=headers, timeout=30)


def test_two_processes_share_an_inbox_that_survives_kill_9(tmp_path, downstream):
    args = ("-s", "nameocean", "--forward", downstream.url_for("/"))
    done, cut_off = signed(OCEAN, "ssl.issued"), signed(OCEAN)
    with listening(tmp_path, *args) as one, listening(tmp_path, *args) as two, ThreadPoolExecutor(20) as pool:
        statuses = set(pool.map(lambda url: post(url, *done).status_code, [one.url, two.url] * 10))
        assert statuses in ({200}, {200, 503})
        assert downstream.seen == [(json.loads(done[0])["id"], "ssl.issued")]
        downstream.go.clear()
        pool.submit(post, one.url, *cut_off)
        wait_until(lambda: len(downstream.seen) == 2)
        one.kill()
    with listening(tmp_path, *args) as again:
        assert [post(again.url, *request).status_code for request in (done, cut_off)] == [200, 503]
    assert len(downstream.seen) == 2


def test_explains_a_refusal_in_the_terminal_only_and_keeps_their_text_inert(tmp_path):
    body, headers = signed(OCEAN, change={"type": "\x1b[2Jx\nforged line"})
    with listening(tmp_path, "-s", "nameocean") as process:
        assert post(process.url, body + b"\n", headers).text == "unauthorized"
        wait_until(lambda: "newline was added" in process.output())
        assert post(process.url, b"{}", headers).status_code == 401
        wait_until(lambda: "another secret" in process.output())
        assert post(process.url, body, headers).status_code == 200
        process.terminate()
        assert process.wait(30) == 0
    assert "\\x1b[2Jx\\nforged line" in process.output()
    assert SECRET not in process.output()


def test_a_recording_can_be_verified_and_sent_again(tmp_path, cli):
    body, headers = signed(OCEAN, body=b'{"id": "evt_1",\r\n "type": "ssl.issued", "n": 1.0}')
    with listening(tmp_path, "--record", "traffic.jsonl", secret="") as process:
        assert post(process.url, body, headers | {"Authorization": "Bearer hidden"}).status_code == 200
    assert "hidden" not in (tmp_path / "traffic.jsonl").read_text()
    assert cli("verify", "-s", "nameocean", "traffic.jsonl", secret=SECRET).output == "traffic.jsonl:1: valid\n"
    with listening(tmp_path, "-s", "nameocean", "--record", "again.jsonl", secret="new") as process:
        assert cli("send", "-s", "nameocean", "--payload", "traffic.jsonl", process.url, secret="new").exit_code == 0
    first, second = (json.loads((tmp_path / name).read_text()) for name in ("traffic.jsonl", "again.jsonl"))
    assert first["body_b64"] == second["body_b64"]


def test_forwards_odd_ids_as_the_workflows_do_and_prints_any_number(tmp_path, downstream):
    body = b'{"id": " a b%\\u00e9\\n\\ud800", "type": "new type", "n": 1e999}'
    with listening(tmp_path, "-s", "nameocean", "--forward", downstream.url_for("/")) as process:
        assert post(process.url, *signed(OCEAN, body=body)).status_code == 200
    assert downstream.seen == [("a b%%C3%A9%0A%EF%BF%BD", "new type")]


def test_does_not_use_up_the_events_of_an_application_in_its_folder(tmp_path):
    request = signed(OCEAN)
    with listening(tmp_path, "-s", "nameocean") as process:
        assert post(process.url, *request).text == "done"
    with closing(Receiver(OCEAN, SECRET, inbox=tmp_path / DEFAULT_INBOX)) as receiver:
        assert receiver.handle(*request).body == b"done"


def test_refuses_to_run_without_a_secret_or_a_port(cli):
    assert "no secret" in cli("listen", "-s", "nameocean").output
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("listen", "--record", "r.jsonl", "--port", taken.getsockname()[1])
    assert (result.exit_code, "already in use" in result.output) == (2, True)
