"""Running a page's commands as its reader would."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path


def shell(script, folder, *, programs=Path(sys.executable).parent, env=None, code=0):
    """Run a script with `programs` first on the path, check its exit code, and return all that it printed."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("HOOKWRIGHT_", "VIRTUAL_ENV"))}
    kept |= {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"} | (env or {})
    command = ["bash", "-e", "-o", "pipefail", "-c", script]
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            command, cwd=folder, env=kept, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
        try:
            process.wait(300)
        finally:
            with suppress(ProcessLookupError):  # whatever the script left in the background
                os.killpg(process.pid, signal.SIGKILL)
        log.seek(0)
        printed = log.read()
    assert process.returncode == code, printed
    return printed
