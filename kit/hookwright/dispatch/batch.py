"""A long run of events: all are validated before any is stored, and memory does not grow with their number."""

import marshal
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from hookwright.dispatch.drafts import Draft
from hookwright.dispatch.errors import Refusal
from hookwright.dispatch.outbox import Outbox
from hookwright.dispatch.publishing import Published
from hookwright.dispatch.store import leave_gap
from hookwright.errors import HookwrightError
from hookwright.text import counted

STEP = 500  # deliveries stored in one transaction, about
PART_BYTES = 4 * 2**20  # of payloads in memory, past which they go to a temporary file
PART_EVENTS = 10 * STEP

_Part = list[tuple[str, Draft]]  # each with the place that it came from


class Batch:
    def __init__(self) -> None:
        self._count = self._bytes = 0
        self._part: _Part = []
        self._file: IO[bytes] | None = None
        self._sizes: list[int] = []  # of the parts in the file

    def __len__(self) -> int:
        return self._count

    def add(self, place: str, draft: Draft) -> None:
        self._part.append((place, draft))
        self._count += 1
        self._bytes += len(draft.body)
        if self._bytes > PART_BYTES or len(self._part) >= PART_EVENTS:
            self._set_aside()

    def _set_aside(self) -> None:
        rows = [(place, d.id, d.name, d.digest, d.body, d.optional, d.filtered) for place, d in self._part]
        try:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115, as `close` closes it
            self._sizes.append(self._file.write(marshal.dumps(rows)))
            self._file.flush()
        except OSError as error:
            raise HookwrightError(
                f"cannot keep the batch in a temporary file: {error.strerror}. "
                "Free some space, or set TMPDIR. Nothing was stored."
            ) from None
        self._part, self._bytes = [], 0

    def _parts(self) -> Iterator[_Part]:
        if self._file:
            self._file.seek(0)
            for size in self._sizes:
                yield [(row[0], Draft(*row[1:])) for row in marshal.loads(self._file.read(size))]
        yield self._part

    def store(self, outbox: Outbox, owner: str) -> Iterator[Published]:
        """Store the events in order, in short transactions, up to the first that is refused."""
        done, last, size = 0, "", 1  # the first event shows how many deliveries one makes
        for left in self._parts():
            while left:
                try:
                    step = outbox.publish_many([draft for _, draft in left[:size]], owner=owner)
                except HookwrightError as error:
                    if isinstance(error, Refusal) and error.index:
                        size = error.index
                        continue
                    raise HookwrightError(f"{left[0][0]}: {error} {_kept(done, last)}") from None
                done, last, left = done + len(step), left[len(step) - 1][0], left[len(step) :]
                yield from step
                size = max(1, STEP // max(1, *(len(each.deliveries) for each in step)))
                leave_gap()

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # a full disk has been reported already
                self._file.close()


def _kept(done: int, last: str) -> str:
    if not done:
        return "Nothing was stored."
    verb = "is" if done == 1 else "are"
    return f"The first {counted(done, 'event')}, up to {last}, {verb} stored; none after that is."
