"""Hookwright as a user installs it: into an empty environment, with no extra, away from the checkout."""

import shutil
import sys

import pytest

from hookwright_generators import TARGETS
from tests.shell import shell
from tests.support import free_port

# uv is told each environment by its whole path, and may fetch no Python.
UV = {"UV_PYTHON": sys.executable, "UV_PYTHON_DOWNLOADS": "never"}
NEEDS_EXTRA = "hookwright dispatch -s nameocean --until-idle"


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("built wheel")
    shell(f"uv build --quiet --wheel --out-dir . {clone}", folder, env=UV)
    return next(folder.glob("*.whl"))


def install(requirement, folder):
    """Install into a new environment with uv, and return its folder of programs."""
    programs = folder / "venv/bin"
    shell(
        f"uv venv -q {programs.parent} && uv pip install -q --python {programs}/python '{requirement}'", folder, env=UV
    )
    (programs / "uv").symlink_to(shell("command -v uv", folder).strip())
    return programs


def advised(command, extra, folder, **options):
    """The line that a command names for the extra that it lacks."""
    printed = shell(command, folder, code=2, **options)
    assert f"needs the '{extra}' extra" in printed
    line = printed.splitlines()[-1].strip()
    assert sys.prefix not in line  # it is about to be run, and must leave the tests' own environment alone
    return line


def test_the_base_install_does_the_main_jobs(wheel, tmp_path):
    port = free_port()
    printed = shell(
        f"""
        test "$(command -v hookwright)" = "$PWD/venv/bin/hookwright"
        hookwright demo
        hookwright init
        hookwright samples --out fixtures
        hookwright validate fixtures
        for target in {" ".join(TARGETS)}; do hookwright generate $target --out $target; done
        export HOOKWRIGHT_SECRET=whsec_test
        hookwright listen --port {port} > listen.log &
        hookwright check receiver http://127.0.0.1:{port}/ --wait-ready --only signature
        hookwright check sender --profile github --only signature \\
          --trigger 'hookwright send --profile github "$HOOKWRIGHT_URL"'
        for command in $(_HOOKWRIGHT_COMPLETE=bash_complete COMP_WORDS='hookwright ' COMP_CWORD=1 hookwright); do
          hookwright ${{command#plain,}} --help
        done
        """,
        tmp_path,
        programs=install(wheel, tmp_path),
    )
    assert "3 payloads: 3 valid." in printed
    assert "Usage: hookwright mcp" in printed
    assert all(any((tmp_path / target).iterdir()) for target in TARGETS)
    assert len(list(tmp_path.glob("venv/lib/*/site-packages/hookwright*/py.typed"))) == 2


def test_each_extra_is_installed_by_the_line_that_is_named(wheel, tmp_path):
    run = {"programs": install(wheel, tmp_path), "env": {"HOOKWRIGHT_SECRET": "whsec_test"}}
    add = "hookwright endpoint add http://127.0.0.1:9/ -s nameocean"
    run["env"]["HOOKWRIGHT_ALLOW_NETWORKS"] = "127.0.0.0/8"
    line = advised(NEEDS_EXTRA, "dispatch", tmp_path, **run)
    assert advised(add, "dispatch", tmp_path, **run) == line
    shell(f"{line} && {NEEDS_EXTRA} && {add}", tmp_path, **run)

    line = advised("hookwright mcp -s nameocean", "panel", tmp_path, **run)
    assert advised("hookwright serve -s nameocean --port 0", "panel", tmp_path, **run) == line
    shell(f"{line} && hookwright mcp -s nameocean", tmp_path, **run)

    listing = f"HOOKWRIGHT_MASTER_KEY={'k' * 40} hookwright endpoint list --db postgresql://127.0.0.1:{free_port()}/x"
    line = advised(listing, "postgres", tmp_path, **run)
    assert "refused" in shell(f"{line} && {listing}", tmp_path, code=2, **run)


def test_pip_installs_from_a_git_url_and_adds_an_extra(clone, tmp_path):
    shell(f"python -m venv venv && venv/bin/pip install -q git+{clone.as_uri()}", tmp_path)
    programs = tmp_path / "venv/bin"
    line = advised(NEEDS_EXTRA, "dispatch", tmp_path, programs=programs)
    assert f"{programs}/python" in line
    shell(f"{line} && {NEEDS_EXTRA}", tmp_path, programs=programs)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_uvx_runs_it_and_adds_an_extra(wheel, clone, tmp_path, origin):
    source = wheel if origin == "wheel" else f"git+{clone.as_uri()}"
    start = advised(f"uvx --from '{source}' {NEEDS_EXTRA}", "dispatch", tmp_path, env=UV)
    assert start.startswith("uvx --from ")
    shell(NEEDS_EXTRA.replace("hookwright", start), tmp_path, env=UV)


def test_a_uv_tool_gains_an_extra(wheel, tmp_path):
    env = UV | {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    line = advised(f"uv tool install -q '{wheel}'; bin/{NEEDS_EXTRA}", "dispatch", tmp_path, env=env)
    assert line.startswith("uv tool install ")
    shell(f"{line} && bin/{NEEDS_EXTRA}", tmp_path, env=env)


def test_an_editable_install_stays_editable(clone, tmp_path):
    programs = tmp_path / "venv/bin"
    shell(f"uv venv -q {programs.parent} && uv pip install -q --python {programs}/python -e {clone}", tmp_path, env=UV)
    command = f"{programs}/{NEEDS_EXTRA}"
    line = advised(command, "dispatch", tmp_path)
    assert f"--python {programs}/python -e " in line
    shell(f"{line} && {command}", tmp_path)


def test_a_wheel_that_is_gone_is_not_named(wheel, clone, tmp_path):
    programs = install(shutil.copy(wheel, tmp_path), tmp_path)
    (tmp_path / wheel.name).unlink()
    line = advised(NEEDS_EXTRA, "dispatch", tmp_path, programs=programs)
    shell(f"(cd {clone} && {line}) && {NEEDS_EXTRA}", tmp_path, programs=programs)
