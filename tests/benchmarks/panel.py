"""The real `hookwright serve`: reads with a thousand and a million deliveries, and the rate of publishing.

    python -m tests.benchmarks.panel [reads] [publish] [postgres]

Reads use SQLite, or with `postgres` PostgreSQL. No worker runs. The peer for publishing is what one would write
instead: a FastAPI route with no key and no validation, which commits one SQLite row a request.
"""

import json
import selectors
import socket
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import ExitStack
from dataclasses import replace
from http.client import HTTPConnection
from pathlib import Path

import requests

from hookwright.dispatch import Outbox
from hookwright.dispatch.tables import FAILED, SUCCEEDED
from tests.benchmarks.dispatch import PAYLOAD, table
from tests.dispatch.support import LOOPBACK, MASTER_KEY
from tests.panel.support import TOKEN, bearer, serve_command, token_in
from tests.platforms.postgres import Cluster
from tests.support import free_port

SETTINGS = {"HOOKWRIGHT_API_TOKEN": TOKEN, "HOOKWRIGHT_MASTER_KEY": MASTER_KEY, "HOOKWRIGHT_SCHEMA": "nameocean"}
TYPES = ("dns.zone.created", "dns.zone.deleted")
SECONDS = 3


class Bench(ExitStack):
    def __enter__(self):
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.cluster = self.enter_context(Cluster("shared_buffers=512MB"))
        return self

    def serve(self, store, endpoints, events=0):
        """The port of a server in whose database each endpoint was sent each event, and one in 13 failed."""
        target = self.cluster.new_database() if store == "PostgreSQL" else str(self.folder / f"{uuid.uuid4()}.db")
        with Outbox("nameocean", target, master_key=MASTER_KEY, allow_networks=LOOPBACK) as outbox:
            for _ in range(endpoints):
                outbox.endpoints.add(f"http://127.0.0.1:{free_port()}/")
            drafts = [outbox.draft(PAYLOAD | {"type": name, "data": {"zone": "example.com"}}) for name in TYPES]
            for start in range(0, events, 5000):
                numbers = range(start, min(start + 5000, events))
                outbox.publish_many(replace(drafts[n % len(TYPES)], id=f"evt_{n:024}") for n in numbers)
            state = f"CASE WHEN seq - seq / 13 * 13 = 0 THEN {FAILED} ELSE {SUCCEEDED} END"
            outbox.database.execute(f"UPDATE hookwright_deliveries SET attempts = 1, state = {state}")
            attempts = "SELECT seq, 1, 1, 1000, 200, NULL, ?, NULL FROM hookwright_deliveries"
            outbox.database.execute(f"INSERT INTO hookwright_attempts {attempts}", (b"ok",))
            if store == "PostgreSQL":  # as autovacuum would have, while a real million came
                with outbox.database.session() as session:
                    session.execute("VACUUM")
        server = self.enter_context(serve_command(self.folder, "--no-worker", "--db", target, **SETTINGS))
        return int(server.url.rpartition(":")[2])


class Reader:
    def __init__(self, port):
        url, session = f"http://127.0.0.1:{port}", requests.Session()
        session.post(f"{url}/sign-in", {"key": TOKEN, "token": token_in(session.get(f"{url}/sign-in"))})
        self.headers = bearer(TOKEN) | {"Cookie": f"hookwright_session={session.cookies['hookwright_session']}"}
        (newest,) = session.get(f"{url}/api/v1/deliveries?limit=1", headers=self.headers).json()["data"]
        self.values = {"endpoint": newest["webhook_id"], "delivery": newest["id"], "type": newest["event_type"]}
        self.connection = HTTPConnection("127.0.0.1", port)

    def time(self, path):
        start = time.perf_counter()
        self.connection.request("GET", path.format(**self.values), headers=self.headers)
        answer = self.connection.getresponse()
        assert answer.read() and answer.status == 200, path
        return (time.perf_counter() - start) * 1000


def reads(bench):
    store = "PostgreSQL" if "postgres" in sys.argv else "SQLite"
    readers = [Reader(port) for port in [bench.serve(store, 10, events) for events in (100, 100_000)]]
    table(f"GET, {store}", "A thousand deliveries, ms", "A million, ms", "Ratio")
    for path in (
        *("/", "/endpoints/{endpoint}", "/deliveries", "/deliveries?status=failed", "/deliveries/{delivery}"),
        *("/api/v1/webhooks", "/api/v1/webhooks/{endpoint}/deliveries", "/api/v1/deliveries?cursor=500"),
        *("/api/v1/deliveries?status=held", "/api/v1/deliveries?event_type={type}", "/api/v1/metrics"),
        *("/api/v1/deliveries", "/api/v1/deliveries?event_type={type}&status=held"),
        "/api/v1/webhooks/{endpoint}/deliveries?event_type={type}",
    ):
        turns = [[reader.time(path) for reader in readers] for _ in range(60)]
        small, large = map(statistics.median, zip(*turns, strict=True))
        print(f"| `{path}` | {small:.1f} | {large:.1f} | {large / small:.2f} |", flush=True)


def requests_a_second(port, payload, clients):
    """A client that costs next to nothing, so that the server has the machine."""
    body = json.dumps(payload).encode()
    head = f"POST /api/v1/events HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {TOKEN}\r\n"
    request = f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body
    with ExitStack() as stack, selectors.DefaultSelector() as waiting:
        start, done = time.perf_counter(), 0
        for _ in range(clients):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            connection.sendall(request)
            waiting.register(connection, selectors.EVENT_READ, bytearray())
        while waiting.get_map():
            assert time.perf_counter() < start + 60, "the server has stalled"
            for key, _ in waiting.select(1):
                key.data.extend(key.fileobj.recv(2**20))
                head, _, rest = key.data.partition(b"\r\n\r\n")
                if rest and len(rest) == int(head.split(b"content-length:")[1].split()[0]):
                    assert head.startswith(b"HTTP/1.1 202"), key.data
                    key.data.clear()
                    done += 1
                    if time.perf_counter() < start + SECONDS:
                        key.fileobj.sendall(request)
                    else:
                        waiting.unregister(key.fileobj)
        return done / (time.perf_counter() - start)


def peer(path):
    import uvicorn
    from fastapi import FastAPI

    app, lock, database = FastAPI(), threading.Lock(), sqlite3.connect(path, check_same_thread=False)
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE events (id UNIQUE, body)"
    )

    @app.post("/api/v1/events", status_code=202)
    def store(payload: dict):
        with lock, database:
            database.execute("INSERT INTO events VALUES (?, ?)", (name := uuid.uuid4().hex, json.dumps(payload)))
        return {"id": name}

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        print(listener.getsockname()[1], flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def publish(bench):
    command = [sys.executable, "-m", "tests.benchmarks.panel", "peer", bench.folder / "peer.db"]
    process = bench.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
    bench.callback(process.terminate)
    theirs, ours = int(process.stdout.readline()), {store: bench.serve(store, 1) for store in ("SQLite", "PostgreSQL")}
    for port in (theirs, *ours.values()):
        requests.post(f"http://127.0.0.1:{port}/api/v1/events", json=PAYLOAD, headers=bearer(TOKEN))
    table("POST /api/v1/events, 1 KB each", "Events a second", "Ratio to the bare route")
    for clients, batches in ((1, (1, 100, 1000)), (32, (1,))):
        base = requests_a_second(theirs, PAYLOAD, clients)
        print(f"| Bare FastAPI and SQLite, {clients} client(s), 1 a request | {base:,.0f} | 1.00 |")
        for store, batch in ((store, batch) for store in ours for batch in batches):
            rate = batch * requests_a_second(ours[store], PAYLOAD if batch == 1 else [PAYLOAD] * batch, clients)
            name = f"Hookwright, {store}, {clients} client(s), {batch:,} a request"
            print(f"| {name} | {rate:,.0f} | {rate / base:.2f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["peer"]:
        peer(sys.argv[2])
    else:
        for part in [each for each in (reads, publish) if each.__name__ in sys.argv] or (reads, publish):
            with Bench() as bench:
                part(bench)
