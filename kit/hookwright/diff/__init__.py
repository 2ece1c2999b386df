"""What a change to a contract would do to the receivers that were built for the old one."""

from hookwright.diff.changes import Change, Example, Verdict
from hookwright.diff.contracts import compare

__all__ = ["Change", "Example", "Verdict", "compare"]
