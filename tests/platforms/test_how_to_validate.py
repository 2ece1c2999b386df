"""docs/how-to-validate.md: its workflow and its hook install Hookwright from git, and catch a broken payload."""

import json

import pytest
import yaml

from tests.shell import shell
from tests.support import code_blocks

PAGE = "docs/how-to-validate.md"
TRY, HOOK_COMMANDS = code_blocks(PAGE, "sh")
WORKFLOW, HOOK = code_blocks(PAGE, "yaml")


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    assert "3 payloads: 3 valid." in shell(f"git init -q\n{TRY}", folder)
    return folder


def filled(text, clone):
    return text.replace("GIT_URL", clone.as_uri()).replace("COMMIT", "v0")


def spoil(project):
    path = project / "fixtures/order.created.json"
    payload = json.loads(path.read_text())
    payload["data"]["total"] = "49.00"
    path.write_text(json.dumps(payload, indent=2))


def test_the_workflow_passes_actionlint(project):
    path = project / ".github/workflows/webhooks.yml"
    path.parent.mkdir(parents=True)
    path.write_text(WORKFLOW)
    shell("actionlint", project)
    path.write_text(WORKFLOW.replace("python-version", "python-versoin"))
    assert "python-versoin" in shell("actionlint", project, code=1)


def test_the_workflow_annotates_a_broken_payload(project, clone, tmp_path):
    steps = yaml.safe_load(filled(WORKFLOW, clone))["jobs"]["validate"]["steps"]
    install, validate = (step["run"] for step in steps if "run" in step)
    shell("python -m venv venv", tmp_path)
    programs = tmp_path / "venv/bin"
    shell(f"{install}\n{validate}", project, programs=programs)
    spoil(project)
    assert "::error file=fixtures/order.created.json,line=" in shell(validate, project, programs=programs, code=1)
    shell(f"rm fixtures/*\n{validate}", project, programs=programs, code=2)


def test_the_hook_stops_a_broken_payload_and_a_schema_that_breaks_one(project, clone, tmp_path):
    env = {"PRE_COMMIT_HOME": str(tmp_path / "hooks")}
    commit = "git add . && git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -m Change"
    config = project / ".pre-commit-config.yaml"
    config.write_text(filled(HOOK, clone))
    assert "Passed" in shell(f"git add .\n{HOOK_COMMANDS}{commit}", project, env=env)

    schema = project / "webhook.schema.json"
    original = schema.read_text()
    schema.write_text(original.replace('"integer"', '"string"'))
    assert "/data/total" in shell(commit, project, env=env, code=1)
    schema.write_text(original)

    spoil(project)
    assert "/data/total" in shell(commit, project, env=env, code=1)
    config.write_text(filled(HOOK, clone).partition("files:")[0] + "files: ^fixtures/\n")
    assert "1 payload: 1 invalid" in shell(commit, project, env=env, code=1).replace("0 valid, ", "")
