"""Asking a sender for one event: by a shell command, or by a Python function."""

import asyncio
import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Coroutine

from hookwright.errors import HookwrightError
from hookwright.text import printable

Trigger = str | Callable[[str, str], object]  # a shell command, or a function of the URL and the secret
KEPT_OUTPUT_BYTES = 2**16


class Call:
    """A function that runs beside us. Python cannot stop a thread, so one that hangs is left behind."""

    def __init__(self, function: Callable[[str, str], object], url: str, secret: str) -> None:
        self.error: str | None = None
        self.output = ""
        self._thread = threading.Thread(target=self._run, args=(function, url, secret), daemon=True)
        self._thread.start()

    def _run(self, function: Callable[[str, str], object], url: str, secret: str) -> None:
        try:
            if isinstance(result := function(url, secret), Coroutine):
                asyncio.run(result)
        except BaseException as error:
            self.error, self.output = f"raised {type(error).__name__}", str(error)

    def ended(self) -> bool:
        return not self._thread.is_alive()

    def stop(self) -> None:
        pass


class Command:
    """A shell command in a process group of its own, so that what it leaves running can be ended with it."""

    def __init__(self, command: str, url: str, secret: str) -> None:
        self._process = subprocess.Popen(
            command,
            shell=True,
            env=os.environ | {"HOOKWRIGHT_URL": url, "HOOKWRIGHT_SECRET": secret},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )
        self._output, self._gone = b"", False
        self._reader = threading.Thread(target=self._drain, daemon=True)
        self._reader.start()

    def _drain(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as stream:
            while part := stream.read(2**16):
                self._output = (self._output + part)[-KEPT_OUTPUT_BYTES:]

    @property
    def error(self) -> str | None:
        code = self._process.returncode
        if not code:
            return None
        return f"exited with {code}" if code > 0 else f"was ended by signal {-code}"

    @property
    def output(self) -> str:
        self._reader.join(0.1)  # a child that it left running may hold the pipe for ever
        return self._output.decode(errors="replace")

    def ended(self) -> bool:
        if self._process.poll() is None:
            return False
        self._signal(0)  # notice when the group is empty, before its number can go to another
        return True

    def stop(self) -> None:
        self._signal(signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(0.2)
        self._signal(signal.SIGKILL)
        self._process.wait()

    def _signal(self, number: int) -> None:
        try:
            if not self._gone:
                os.killpg(self._process.pid, number)
        except OSError:
            self._gone = True


def start(trigger: Trigger, url: str, secret: str) -> Call | Command:
    if not isinstance(trigger, str):
        return Call(trigger, url, secret)
    try:
        return Command(trigger, url, secret)
    except (OSError, ValueError) as error:
        raise HookwrightError(f"cannot start the trigger: {error}. Check the command and the secret.") from None


def last_words(output: str) -> str:
    """The end of a trigger's output, on one line. Redact it first: the cut could leave half a secret."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    return f" Its output ends: {printable(' | '.join(lines[-3:])[-400:])}" if lines else ""
