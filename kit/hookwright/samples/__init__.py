"""Realistic events from a schema."""

from hookwright.samples.events import Message, fresh_message, sample

__all__ = ["Message", "fresh_message", "sample"]
