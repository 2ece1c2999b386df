"""Generating classes from GitHub's schema, and using them, beside datamodel-code-generator and json2ts."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import CORPUS, HOOKWRIGHT, PLATFORMS, node

PEERS = PLATFORMS / "class-peers"
# An installed package has its bytecode, as the peer does. An editable one needs leave to write it.
QUIET = os.environ | {"PYTHONWARNINGS": "ignore", "PYTHONDONTWRITEBYTECODE": ""}
# The peer's best settings: with fewer of them, it does not give back every payload.
TUNED = (
    "--input-file-type jsonschema --no-allow-remote-refs --class-name Root --preset practical-py311-20261225 "
    "--formatters builtin --infer-union-discriminators --naming-strategy parent-prefixed "
    "--type-mappings date-time=string uri=string"
)
OURS = "from ours import parse_event as parse\ndump = lambda event: event.to_dict()"
THEIRS = """from theirs import Root
parse = lambda payload, header: Root.model_validate(payload)
dump = lambda event: event.model_dump(mode="json", by_alias=True, exclude_unset=True)"""
READ = """import json, pathlib, sys, time
examples = [(json.loads(path.read_bytes()), path.parent.name) for path in map(pathlib.Path, sys.argv[1:])]"""
RATE = """equal = sum(dump(parse(*example)) == example[0] for example in examples)
start, count = time.process_time(), 0
while time.process_time() - start < 2:
    count += len([parse(*example) for example in examples])
print(json.dumps([count / (time.process_time() - start), equal]))"""


def install_peers():
    PEERS.mkdir(parents=True, exist_ok=True)
    if not (PEERS / "venv/bin/datamodel-codegen").exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS / "venv"], check=True)
        subprocess.run([PEERS / "venv/bin/pip", "install", "-q", "datamodel-code-generator"], check=True)
    if not (PEERS / "node_modules").exists():
        (PEERS / "package.json").write_text("{}")
        command = ["npm", "install", "--no-package-lock", "--loglevel=error", "json-schema-to-typescript"]
        subprocess.run(command, cwd=PEERS, check=True, stdout=sys.stderr)


def measure(command, folder, rounds=3, clean=None):
    """The least CPU seconds and peak megabytes of a few runs."""
    runs = []
    for _ in range(rounds):
        if clean:
            shutil.rmtree(folder / clean, ignore_errors=True)
        process = subprocess.Popen(command, cwd=folder, env=QUIET, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        assert status == 0, command
        runs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return min(runs)


def row(title, ours, theirs, unit, digits=2):
    ratio = ours / theirs if unit == "a second" else theirs / ours
    print(f"| {title} | {ours:,.{digits}f} {unit} | {theirs:,.{digits}f} {unit} | {ratio:.1f}x |", flush=True)


def generate(target, schema, folder, rounds=3):
    command = [*HOOKWRIGHT, "generate", target, "-s", schema, "--out", "ours"]
    return measure(command, folder, rounds, clean="ours")


def compare_generation(title, schema, folder):
    json2ts = [node(), PEERS / "node_modules/.bin/json2ts", "-i", schema, "-o", "theirs.ts"]
    row(f"Generate TypeScript, {title}", generate("typescript", schema, folder)[0], measure(json2ts, folder)[0], "s")
    codegen = [PEERS / "venv/bin/datamodel-codegen", *TUNED.split(), "--input", schema, "--output", "theirs.py"]
    ours, theirs = generate("python", schema, folder), measure(codegen, folder, rounds=2)
    row(f"Generate Python, {title}", ours[0], theirs[0], "s")
    row(f"Its peak memory, {title}", ours[1], theirs[1], "MB", 0)


def compare_use(folder):
    python, examples = PEERS / "venv/bin/python", sorted(CORPUS.glob("github/examples/*/*.json"))
    one = next(path for path in examples if path.parent.name == "pull_request")
    starts = [f"{READ}\n{side}\nparse(*examples[0])" for side in (OURS, THEIRS)]
    subprocess.run([python, "-m", "compileall", "-q", "."], cwd=folder, check=True)
    row("Import and parse one event", *(measure([python, "-c", code, one], folder, 5)[0] for code in starts), "s", 3)
    ours, theirs = (
        json.loads(subprocess.check_output([python, "-c", f"{READ}\n{side}\n{RATE}", *examples], cwd=folder))
        for side in (OURS, THEIRS)
    )
    row("Parse, no class named", ours[0], theirs[0], "a second", 0)
    print(f"| Round trips of {len(examples)} | {ours[1]} | {theirs[1]} | |")


def tenfold(schema, path):
    """Ten renamed copies of every definition and event."""
    text, copies = schema.read_text(), {"oneOf": [], "definitions": {}}
    for letter in "abcdefghij":
        copy = json.loads(text.replace("#/definitions/", f"#/definitions/{letter}_"))
        copies["oneOf"] += copy["oneOf"]
        copies["definitions"] |= {f"{letter}_{name}": part for name, part in copy["definitions"].items()}
    path.write_text(json.dumps({"$schema": copy["$schema"], **copies}))
    return path


def main():
    if CORPUS is None:
        sys.exit("Set HOOKWRIGHT_CORPUS to the folder of public schemas.")
    install_peers()
    github = CORPUS / "github/schema.json"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print("| CPU time, whole process | Hookwright | Best peer | Better by |\n|---|---|---|---|")
        compare_generation("one small event", CORPUS / "tricky/02-tagged-union/schema.json", folder)
        compare_generation("GitHub", github, folder)
        compare_use(folder)
        large = tenfold(github, folder / "tenfold.json")
        print("\n| Hookwright alone | GitHub | Ten times GitHub | Growth |\n|---|---|---|---|")
        for target in ("python", "typescript", "go"):
            (once, _), (ten, megabytes) = generate(target, github, folder), generate(target, large, folder, 1)
            print(f"| generate {target} | {once:.2f} s | {ten:.2f} s, {megabytes:.0f} MB | {ten / once:.1f}x |")


if __name__ == "__main__":
    main()
