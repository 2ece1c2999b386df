import csv
import json
from pathlib import Path

from hookwright.contract import load_contract
from tests.samples.support import event, save


def test_json_lines_on_standard_output(cli):
    result = cli("samples", "-s", "nameocean", "--event", "dns.zone.*", "--count", 2)
    payloads = [json.loads(line) for line in result.stdout.splitlines()]
    assert [payload["type"] for payload in payloads] == ["dns.zone.created"] * 2 + ["dns.zone.deleted"] * 2
    assert len({payload["id"] for payload in payloads}) == 4


def test_a_file_for_each_event(cli):
    assert cli("samples", "-s", "tgwitness", "--out", "out").exit_code == 0
    found = {path.name: json.loads(path.read_text())["type"] for path in Path("out").iterdir()}
    assert found == {f"{one.name}.json": one.name for one in load_contract("tgwitness").events}


def test_no_event_name_leaves_the_folder_or_overwrites_another(cli, tmp_path):
    path = save(tmp_path, {"oneOf": [event({}, name) for name in ("../up", "a/b", "a_b", "A_B")]})
    cli("samples", "-s", path, "--out", "out")
    assert sorted(path.name for path in Path("out").iterdir()) == ["A_B-3.json", "_._up.json", "a_b-2.json", "a_b.json"]


def test_invalid_samples_are_labelled(cli):
    options = ("samples", "-s", "tgwitness", "--event", "message.new", "--variant", "invalid")
    cli(*options, "--out", "out")
    rows = list(csv.DictReader(Path("out/faults.csv").read_text().splitlines()))
    lines = [json.loads(line) for line in cli(*options).stdout.splitlines()]
    assert len(rows) == len(lines) > 4
    for row, line in zip(rows, lines, strict=True):
        assert json.loads(Path("out", row["file"]).read_text()) == line["payload"]
        assert [fault.keyword for fault in load_contract("tgwitness").validate(line["payload"])] == [row["keyword"]]


def test_an_unsatisfiable_event_fails_the_run_and_spares_the_rest(cli, tmp_path):
    impossible = {"type": "integer", "minimum": 2, "maximum": 1}
    path = save(tmp_path, {"oneOf": [event(impossible, "bad"), event({}, "good")]})
    result = cli("samples", "-s", path, "--out", "out")
    assert result.exit_code == 2 and "'bad': at /data, no integer lies within its bounds" in result.stderr
    assert [path.name for path in Path("out").iterdir()] == ["good.json"]


def test_an_unknown_event_suggests_the_nearest(cli):
    result = cli("samples", "-s", "nameocean", "--event", "ssl.isued")
    assert result.exit_code == 2 and "ssl.issued" in result.stderr


def test_a_profile_alone_takes_any_type(cli):
    assert json.loads(cli("samples", "--profile", "stripe", "--event", "invoice.paid").stdout)["type"] == "invoice.paid"
