"""The reference receiver: verify, claim, handle."""

from hookwright.receiver.core import Receiver
from hookwright.receiver.messages import Answer, ReceivedEvent

__all__ = ["Answer", "ReceivedEvent", "Receiver"]
