"""Realistic events from a schema."""

from hookwright.samples.events import Message, NoSample, default_name, fresh_message, sample
from hookwright.samples.invalid import InvalidSample, invalid_samples

__all__ = ["InvalidSample", "Message", "NoSample", "default_name", "fresh_message", "invalid_samples", "sample"]
