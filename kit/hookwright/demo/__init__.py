"""Two receivers on loopback, one sound and one naive, each judged with a sink."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from werkzeug.serving import make_server

from hookwright.conformance.client import Client
from hookwright.conformance.receiver import ReceiverSuite, Sink
from hookwright.conformance.results import Report
from hookwright.contract import Contract
from hookwright.demo.naive import naive_app
from hookwright.listener import forwarder
from hookwright.outgoing import new_secret
from hookwright.receiver import Receiver

CONTRACT = "nameocean"


def judge_reference(contract: Contract, folder: Path) -> Report:
    secret = new_secret(contract.require_profile())
    logging.getLogger("hookwright.receiver").addHandler(logging.NullHandler())  # it logs each refusal
    with (
        Sink() as sink,
        TemporaryDirectory(dir=folder) as scratch,
        closing(Receiver(contract, secret, inbox=Path(scratch, "inbox.db"))) as receiver,
    ):
        receiver.on("*")(forwarder(sink.url))
        with _serving(receiver.wsgi) as url:
            return ReceiverSuite(contract, url, secret, observer=sink).run()


def judge_naive(contract: Contract) -> Report:
    profile, client = contract.require_profile(), Client()
    secret = new_secret(profile)
    with Sink() as sink:

        def forward(body: bytes) -> None:
            if not client.post(sink.url, {}, body).ok:
                raise ConnectionError("the downstream failed")

        with _serving(naive_app(profile.signature.at.header or "", secret, forward)) as url:
            return ReceiverSuite(contract, url, secret, observer=sink).run()


@contextmanager
def _serving(app: Any) -> Iterator[str]:
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}/webhook"
    finally:
        server.shutdown()
