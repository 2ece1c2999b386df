"""Signed requests, and a real `hookwright listen` process."""

import os
import re
import subprocess
from contextlib import contextmanager

from hookwright import Signer
from hookwright.bodies import encode
from hookwright.outgoing import request_headers
from hookwright.samples import fresh_message
from tests.support import HOOKWRIGHT, wait_until

SECRET = "whsec_c2VjcmV0IGZvciB0aGUgdGVzdHMgb25seQ=="


def signed(contract, name=None, *, change=None, event_id=None, body=None, now=None):
    """The body and headers of a new event. `change` replaces members of its payload."""
    message = fresh_message(contract, name)
    body = encode(message.payload | (change or {})) if body is None else body
    signer = Signer(contract.profile, SECRET)
    return body, request_headers(signer, body, event_id=event_id or message.id, name=message.name, now=now)


@contextmanager
def listening(folder, *args, secret=SECRET):
    """Yields the process, with its `url` and a function `output()`."""
    log = folder / f"listen-{os.urandom(4).hex()}.log"
    with log.open("w") as file:
        process = subprocess.Popen(
            [*HOOKWRIGHT, "listen", "--port", "0", *map(str, args)],
            cwd=folder,
            env=os.environ | {"HOOKWRIGHT_SECRET": secret},
            stdout=file,
            stderr=subprocess.STDOUT,
        )
    try:
        process.output = log.read_text
        wait_until(lambda: "Ctrl-C" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        process.url = re.search(r"http://\S+", log.read_text())[0]
        yield process
    finally:
        process.kill()
        process.wait()
