"""What the outbox refuses, by kind, so that an API can choose its status."""

from hookwright.errors import HookwrightError


class Refusal(HookwrightError):
    """The request cannot be met, and changed nothing unless the message says so."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field  # the argument at fault
        self.index: int | None = None  # in a batch, which event


class NotFound(Refusal):
    """There is no such thing, or it belongs to another owner."""


class Invalid(Refusal):
    """A value cannot be used. `field` names it."""


class Conflict(Refusal):
    """The request contradicts what is stored."""


class LimitReached(Refusal):
    """A cap on pending deliveries or on endpoints would be passed."""


class MasterKeyError(HookwrightError):
    """The master key is missing, or is not the one that the secrets were stored with."""


def check_text(value: object, field: str, limit: int = 255) -> str:
    """A name or id that is fit for a header, a log line and either database."""
    if not isinstance(value, str) or not value:
        raise Invalid(f"the {field} must be text, and not empty.", field)
    if len(value) > limit:
        raise Invalid(f"the {field} is longer than the limit of {limit:,} characters.", field)
    if not value.isprintable() or value != value.strip():
        cause = "a line break, a control character or a space at either end"
        raise Invalid(f"the {field} {value!r} has {cause}. Remove it.", field)
    return value


def check_number(value: object, field: str, least: float, most: float, *, whole: bool = True) -> None:
    if isinstance(value, bool) or not isinstance(value, int if whole else int | float) or not least <= value <= most:
        kind = "whole number" if whole else "number"
        raise Invalid(f"the {field.replace('_', ' ')} must be a {kind} from {least:,} to {most:,}.", field)
