"""Drafting a contract from recorded traffic."""

from hookwright.drafting.draft import Draft, draft_contract

__all__ = ["Draft", "draft_contract"]
