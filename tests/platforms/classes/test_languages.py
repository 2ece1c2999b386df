"""The generated classes, checked by each language's own tools and then run on the same cases."""

import base64
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.generators.classes import cases as shared
from tests.support import CORPUS, node, platform_path, program

HERE = Path(__file__).parent
STRICTER = ["--noUnusedLocals", "--noUnusedParameters", "--noUncheckedIndexedAccess", "--exactOptionalPropertyTypes"]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contracts")
    return (
        shared.odd_cases(folder)
        | shared.profile_cases(folder)
        | (shared.corpus_cases(CORPUS, folder) if CORPUS else {})
    )


def run(*command, cwd, input=None):
    done = subprocess.run(command, cwd=cwd, input=input, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, (done.stdout + done.stderr)[:4000]
    return done.stdout


def generate_all(target, cases, folder):
    for name, case in cases.items():
        shared.generate(target, case.contract, folder / name)


def check_answers(cases, *command, cwd):
    """The program reads a list of jobs, and answers each with an event's name and dump, or with a verdict."""
    jobs, expected = [], []
    for name, case in cases.items():
        for event_type, payload, event_name in case.events:
            jobs.append({"package": name, "body": base64.b64encode(json.dumps(payload).encode()).decode()})
            jobs[-1]["type"] = event_type
            expected.append([event_name, json.dumps(payload, sort_keys=True)])
        for body, headers, secrets, now, verdict in case.requests:
            jobs.append({"package": name, "body": base64.b64encode(body).decode()})
            jobs[-1] |= {"headers": headers, "secrets": secrets, "now": now}
            expected.append([verdict, "null"])
    answers = json.loads(run(*command, cwd=cwd, input=json.dumps(jobs)))
    for job, (name, dump), wanted in zip(jobs, answers, expected, strict=True):
        assert [name, json.dumps(json.loads(dump), sort_keys=True)] == wanted, job


def test_python_passes_mypy_strict_and_every_case(cases, tmp_path):
    generate_all("python", cases, tmp_path / "sdk")
    (tmp_path / "sdk/__init__.py").touch()
    for name in ("usage.py", "driver.py"):
        (tmp_path / name).write_text((HERE / f"{name}.txt").read_text())
    check_answers(cases, sys.executable, "-S", "-W", "error", "driver.py", cwd=tmp_path)
    run(sys.executable, "-m", "mypy", "--strict", "sdk", "usage.py", cwd=tmp_path)


def test_typescript_passes_tsc_strict_and_every_case(cases, tmp_path):
    generate_all("typescript", cases, tmp_path)
    (tmp_path / "package.json").write_text('{"type": "module"}')
    (tmp_path / "usage.ts").write_text((HERE / "usage.ts").read_text())
    check_answers(cases, node(), HERE / "driver.mjs", cwd=tmp_path)
    run(node(), HERE / "usage.mjs", cwd=tmp_path)
    tsc = [node(), platform_path("typescript/node_modules/typescript/bin/tsc"), "--strict", "--noEmit"]
    sources = ["usage.ts", *(f"{name}/index.ts" for name in cases)]
    run(*tsc, *sources, cwd=tmp_path)
    run(*tsc, "--target", "es2016", *sources, cwd=tmp_path)
    for_node = ["--module", "nodenext", "--lib", "es2022", "--types", "node", "--typeRoots"]
    run(*tsc, *STRICTER, *for_node, platform_path("typescript/node_modules/@types"), *sources, cwd=tmp_path)


def test_go_passes_vet_gofmt_and_every_case(cases, tmp_path):
    generate_all("go", cases, tmp_path)
    (tmp_path / "go.mod").write_text("module sdk\n\ngo 1.19\n")
    imports = "".join(f'\t{name} "sdk/{name}"\n' for name in cases)
    entries = "".join(
        f'\tparsers["{name}"] = parser({name}.ParseEvent)\n'
        + (f'\tverifiers["{name}"] = {name}.VerifyAt\n' if case.contract.profile else "")
        for name, case in cases.items()
    )
    (tmp_path / "packages.go").write_text(f"package main\n\nimport (\n{imports})\n\nfunc init() {{\n{entries}}}\n")
    for name in ("driver.go", "usage_test.go"):
        (tmp_path / name).write_text((HERE / name).read_text())
    go = program("go")
    run(go, "vet", "./...", cwd=tmp_path)
    check_answers(cases, go, "run", ".", cwd=tmp_path)
    run(go, "test", ".", cwd=tmp_path)
    assert run(program("gofmt"), "-d", *cases, cwd=tmp_path) == ""
