"""The root of every error that Hookwright raises on purpose."""


class HookwrightError(Exception):
    """Something that the user can mend. The message names the place, the cause and what to do next."""


class ContractError(HookwrightError):
    """A schema or profile cannot be used."""


class SecretError(HookwrightError):
    """A secret is missing, empty or not in the form that the profile needs."""
