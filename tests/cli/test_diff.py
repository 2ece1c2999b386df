import json

from tests.samples.support import event, is_valid, save

TEXT = {"type": "string"}


def test_a_breaking_change_exits_1_and_shows_a_payload(cli, tmp_path):
    old, new = event({"enum": ["a", "b"]}), event({"enum": ["a", "c\x1b[2J"]})
    paths = save(tmp_path, old), save(tmp_path, new)
    result = cli("diff", *paths)
    assert result.exit_code == 1 and "\x1b" not in result.stdout
    breaking, safe = result.stdout.split("Does not break them")
    assert "new allows:" in breaking and 'is no longer "b"' in safe
    payload = json.loads(cli("diff", *paths, "--format", "json").stdout)["changes"][0]["example"]["payload"]
    assert is_valid(new, payload) and not is_valid(old, payload)


def test_no_change_exits_0(cli):
    result = cli("diff", "nameocean", "nameocean")
    assert (result.exit_code, result.stdout) == (0, "No change to events, payloads or protocol.\n")


def test_what_cannot_be_told_fails_only_when_strict(cli, tmp_path):
    paths = [save(tmp_path, event(TEXT | {"pattern": pattern})) for pattern in (r"^(a+)\1$", r"^(a+)\1\1\1$")]
    result = cli("diff", *paths)
    assert result.exit_code == 0 and "Cannot tell" in result.stdout
    assert cli("diff", *paths, "--strict").exit_code == 1


def test_a_missing_file_exits_2(cli):
    result = cli("diff", "gone.json", "nameocean")
    assert result.exit_code == 2 and "gone.json" in result.stderr
