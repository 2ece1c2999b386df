"""Hookwright: a kit for people who send or receive webhooks."""

__version__ = "0.1.0"
