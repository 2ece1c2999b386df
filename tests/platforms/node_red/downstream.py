"""The action that a flow forwards to, and a sender of signed events."""

import json
import threading
from collections import Counter
from uuid import uuid4

import requests
from werkzeug import Response

from hookwright.outgoing import encode, request_headers
from hookwright.samples import fresh_message
from hookwright.signing import Signer

SECRET = "a-secret-for-tests"


class Downstream:
    """Counts finished actions by event id. `statuses[id]` lists its next answers; `hold(id)` delays the next one."""

    def __init__(self, server):
        self.url = server.url_for("/action")
        self.requests = []
        self.arrived = Counter()
        self.finished = Counter()
        self.statuses = {}
        self._gates = {}
        self._lock = threading.Lock()
        server.expect_request("/action").respond_with_handler(self._handle)

    def hold(self, event_id):
        self._gates[event_id] = gate = threading.Event()
        return gate

    def _handle(self, request):
        event_id = request.headers.get("Hookwright-Event-Id")
        with self._lock:
            self.requests.append((dict(request.headers), request.get_data()))
            gate = self._gates.pop(event_id, None)
            status = (self.statuses.get(event_id) or [200]).pop(0)
            self.arrived[event_id] += 1
        if gate:
            gate.wait(150)
        with self._lock:
            self.finished[event_id] += status == 200
        return Response("", status, {"Location": self.url})


class Event:
    """One event, which can be sent many times."""

    def __init__(self, contract, name=None, *, body=None, event_id=None, secret=SECRET):
        message = fresh_message(contract, name, seed=0)
        self.id, self.name = event_id or message.id, message.name
        self.body = encode(message.payload) if body is None else body
        self._signer = Signer(contract.profile, secret)

    def send(self, url, headers=None, timeout=100):
        signed = request_headers(self._signer, self.body, event_id=self.id, name=self.name)
        return requests.post(url, data=self.body, headers=signed | (headers or {}), timeout=timeout)


def custom(contract, name, **fields):
    """An event of a contract that keeps the id and type at /id and /type, with only these other fields."""
    event_id = uuid4().hex
    return Event(contract, body=json.dumps({"id": event_id, "type": name, **fields}).encode(), event_id=event_id)
