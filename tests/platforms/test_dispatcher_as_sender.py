"""Our own dispatcher, through its commands, judged by `check sender --strict`. Each case lasts a whole schedule."""

import json
import os
import shlex
import subprocess

import pytest

from hookwright.contract import load_contract
from hookwright.samples.events import sample
from tests.conformance.sender.senders import contract_file
from tests.support import HOOKWRIGHT

TRIGGER = """
folder=$(mktemp -d "$PWD/sender.XXXXXX") && export HOOKWRIGHT_DB="$folder/outbox.db" &&
printf %s "$HOOKWRIGHT_SECRET" > "$folder/secret" &&
{hookwright} endpoint add "$HOOKWRIGHT_URL" --secret-file "$folder/secret" {contract} &&
{hookwright} publish event.json {contract} && {hookwright} dispatch --until-idle {contract}
"""


@pytest.mark.parametrize(
    ("profile", "schema", "id_field"),
    [("nameocean", "nameocean", "id"), ("tgwitness", "tgwitness", "event_id"), ("standard-webhooks", None, "id")],
)
def test_the_dispatcher_holds_under_strict(tmp_path, profile, schema, id_field):
    short = str(contract_file(tmp_path, profile))
    payload = sample(load_contract(schema, short))
    payload.pop(id_field, None)  # the dispatcher makes a new one for each event
    (tmp_path / "event.json").write_text(json.dumps(payload))
    contract = ["--profile", short, *(["-s", schema] if schema else [])]
    trigger = TRIGGER.format(hookwright=shlex.join(HOOKWRIGHT), contract=shlex.join(contract))
    result = subprocess.run(
        [*HOOKWRIGHT, "check", "sender", *contract, "--strict", "--trigger", trigger],
        cwd=tmp_path,
        env=os.environ | {"HOOKWRIGHT_ALLOW_NETWORKS": "127.0.0.0/8"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
