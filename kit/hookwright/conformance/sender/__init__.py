"""Judge a sender: play a scripted receiver, record what arrives, and hold the record against the contract."""

from hookwright.conformance.sender.checks import CHECKS
from hookwright.conformance.sender.run import SenderRun, check_sender
from hookwright.conformance.sender.script import Answer
from hookwright.conformance.sender.server import ScriptedReceiver

__all__ = ["CHECKS", "Answer", "ScriptedReceiver", "SenderRun", "check_sender"]
