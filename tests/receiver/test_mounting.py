"""The code in docs/receiver.md, served by each framework and judged by `check receiver`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.receiver.harness import SECRET
from tests.support import code_blocks, free_port

HOOKS, FLASK, FASTAPI, DJANGO = code_blocks("docs/receiver.md", "python")
DJANGO_SETTINGS = "SECRET_KEY = 'x'\nALLOWED_HOSTS = ['*']\nROOT_URLCONF = 'app'\n"
DJANGO_SETTINGS += "MIDDLEWARE = ['django.middleware.csrf.CsrfViewMiddleware']\n"
SERVER_CHECKS = "body,header,limit,signature.malformed,signature.bypass,duplicate.race,*.in_flight,failure.retry"


@pytest.mark.parametrize(
    ("code", "command"),
    [
        ("", "uvicorn hooks:receiver.asgi --port {port}"),
        (FLASK, "flask run --port {port}"),
        (FASTAPI, "uvicorn app:app --port {port}"),
        (DJANGO, "django runserver 127.0.0.1:{port} --noreload --settings settings"),
    ],
    ids=["asgi", "flask", "fastapi", "django"],
)
def test_each_mounting_passes_the_checks_that_a_server_can_break(cli, code, command):
    port, sink = free_port(), f"127.0.0.1:{free_port()}"
    action = f"from hookwright.listener import forwarder\nreceiver.on('*')(forwarder('http://{sink}/'))\n"
    Path("hooks.py").write_text(HOOKS + action)
    Path("app.py").write_text(code)
    Path("settings.py").write_text(DJANGO_SETTINGS)
    with Path("server.log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", *command.format(port=port).split()],
            env=os.environ | {"HOOKWRIGHT_SECRET": SECRET},
            stdout=log,
            stderr=log,
        )
    try:
        url = f"http://127.0.0.1:{port}/webhook"
        options = ("--sink", sink, "--wait-ready", 60, "--only", SERVER_CHECKS, "--strict", "--json", "report.json")
        result = cli("check", "receiver", url, "-s", "nameocean", *options, secret=SECRET)
    finally:
        server.kill()
        server.wait()
    assert result.exit_code == 0, result.output
    assert sum(check["status"] == "pass" for check in json.loads(Path("report.json").read_text())["checks"]) > 12
