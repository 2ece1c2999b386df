"""Finding, merging and checking profiles."""

from pathlib import Path
from typing import Any

from hookwright.contract import shipped
from hookwright.contract.documents import SUFFIXES, read_document
from hookwright.contract.profile import Profile
from hookwright.errors import ContractError
from hookwright.files import read_json
from hookwright.text import suggestion

# A location is one value: half of the old one and half of the new would mean nothing.
_LOCATION_KEYS = ("at", "echo")


def load_profile(source: str | Path) -> Profile:
    """Load a shipped profile by name, or a profile file. A contract's file gives its `x-webhook` block."""
    if isinstance(source, str) and source in shipped.profile_files():
        return Profile.from_data(source, _shipped_data(source))
    path = Path(source)
    if not path.suffix and not path.is_file():
        raise ContractError(_unknown(str(source)))
    return profile_from_block(read_block(path), path.name.partition(".")[0], str(path))


def read_block(path: Path) -> Any:
    """The profile in a file. It may extend one other file, as a short schedule for tests extends the real contract."""
    block = _block_in(path)
    base = block.get("extends") if isinstance(block, dict) else None
    if not (isinstance(base, str) and base.endswith(SUFFIXES)):
        return block
    other = path.parent / base
    inherited = profile_from_block(_block_in(other), base, str(other)).data
    return _merged(dict(inherited), {key: value for key, value in block.items() if key != "extends"})


def _block_in(path: Path) -> Any:
    document = read_document(path)
    return document.get("x-webhook", document) if isinstance(document, dict) else document


def profile_from_block(block: Any, name: str, source: str) -> Profile:
    """Build a profile from an `x-webhook` block. `source` names the block's place in errors."""
    if not isinstance(block, dict):
        raise ContractError(f'{source}: a profile must be an object, such as {{"extends": "stripe"}}.')
    base = block.get("extends")
    if base is not None and (not isinstance(base, str) or base not in shipped.profile_files()):
        raise ContractError(f"{source}: /extends: {_unknown(str(base))}")
    data = _resolved(block)
    if block.keys() == {"extends"}:
        return Profile.from_data(base or name, data)
    _check(data, source)
    return Profile.from_data(name, data)


def _unknown(name: str) -> str:
    known = shipped.profile_files()
    return f"unknown profile {name!r}.{suggestion(name, known)} Shipped profiles: {', '.join(known)}."


def _shipped_data(name: str) -> dict[str, Any]:
    return _resolved(read_json(shipped.profile_files()[name]))


def _resolved(block: dict[str, Any]) -> dict[str, Any]:
    own = {key: value for key, value in block.items() if key not in ("extends", "$schema")}
    return _merged(_shipped_data(block["extends"]) if block.get("extends") else {}, own)


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in changes.items():
        if value is None and key in result:  # any other null stays, so that a misspelt key is still an error
            del result[key]
        elif isinstance(value, dict) and key not in _LOCATION_KEYS:
            result[key] = _merged(base[key] if isinstance(base.get(key), dict) else {}, value)
        else:
            result[key] = value
    return result


def _check(data: dict[str, Any], source: str) -> None:
    from hookwright.contract.validation import find_faults

    for fault in find_faults(read_json(shipped.FOLDER / "profile.schema.json"), data):
        raise ContractError(f"{source}: profile {fault}")
    if problem := _contradiction(data):
        raise ContractError(f"{source}: profile {problem}")


def _contradiction(data: dict[str, Any]) -> str | None:
    """A rule that spans several keys and is broken."""
    signs, at = data["signature"]["signs"], data["signature"]["at"]
    time_at = data.get("timestamp", {}).get("at")
    if "{timestamp}" in signs and not time_at:
        return "/signature/signs: uses {timestamp}, so the profile needs a 'timestamp' block."
    if "{id}" in signs and not data.get("event", {}).get("id"):
        return "/signature/signs: uses {id}, so the profile needs 'event.id'."
    if data["signature"].get("multiple") and "split" not in at:
        return "/signature/at: several signatures need a 'split' to stand between them."
    if time_at and time_at.get("header", "").lower() == at["header"].lower():
        alike = time_at["header"] == at["header"] and time_at.get("split") == at.get("split", "")
        if not alike or time_at.get("prefix") == at.get("prefix"):
            return "/timestamp/at: shares the signature's header, so it needs its spelling and 'split', and a 'prefix'."
    return None
