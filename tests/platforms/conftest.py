import shutil

import pytest

from tests.shell import shell
from tests.support import ROOT

PACKAGED = ("kit", "generators", "schemas", "pyproject.toml", "README.md", ".gitignore", ".pre-commit-hooks.yaml")


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """A git repository, tagged v0, of what is packaged as it stands now."""
    folder = tmp_path_factory.mktemp("clone")
    for name in PACKAGED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    commit = "git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm Copy"
    shell(f"git init -q && git add . && {commit} && git tag v0", folder)
    return folder
