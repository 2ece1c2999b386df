"""Identifiers from a schema's names. A name depends on its own place in the schema, never on a count of others."""

import re
import unicodedata
import zlib
from collections.abc import Iterable
from functools import cache

_SIGNS = {"+": "plus", "-": "minus", "$": "dollar", "@": "at", "#": "hash", "%": "percent", "*": "star"}
_SIGNS |= {"<": "less", ">": "greater", "=": "equals", "!": "not", "~": "tilde"}
_LEADING_SIGNS = re.compile(f"^[{re.escape(''.join(_SIGNS))}]+")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def _letters(text: str) -> str:
    """The text with a space for each character that some compiler refuses in a name."""
    if text.isascii():
        return re.sub(r"[^A-Za-z0-9]", " ", text)
    # Compilers know different versions of Unicode, so keep to an old one. Python reads names as NFKC.
    category = unicodedata.ucd_3_2_0.category
    return "".join(
        char if (category(char)[0] == "L" and char.isalpha() and char.isidentifier()) or "0" <= char <= "9" else " "
        for char in unicodedata.normalize("NFKC", text)
    )


def _joined(pieces: Iterable[str]) -> str:
    """Changing case, and joining, can each make characters that need checking again."""
    text = "".join(pieces)
    return text if text.isascii() else unicodedata.normalize("NFKC", _letters(text).replace(" ", ""))


def words(text: str) -> list[str]:
    """`htmlUrl` and `html_url` are both two words, and `+1` is "plus 1"."""
    spelled = _LEADING_SIGNS.sub(lambda signs: "".join(f"{_SIGNS[sign]} " for sign in signs[0]), text)
    return _HUMP.sub(" ", _letters(spelled)).split() or [f"u{ord(char):x}" for char in text] or ["empty"]


@cache
def pascal(text: str, initialisms: frozenset[str] = frozenset()) -> str:
    found = words(text.lower() if text.isupper() else text)
    return _joined(word.upper() if word.lower() in initialisms else word[0].upper() + word[1:] for word in found)


@cache
def snake(text: str) -> str:
    return "_".join(_joined(word.lower()) for word in words(text))


def capitalised(name: str, prefix: str) -> str:
    """A name that starts with a capital, which a digit and many scripts lack."""
    return name if name and unicodedata.ucd_3_2_0.category(name[0]) == "Lu" else prefix + name


class Namespace:
    """Hands out each name once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def claim(self, *choices: str, identity: str) -> str:
        """The first free choice; failing that, the first choice marked with a digest of what it names."""
        name = next((choice for choice in choices if choice not in self._taken), None)
        digest = 0
        while name is None or name in self._taken:
            digest = zlib.crc32(identity.encode(errors="surrogatepass") + b".", digest)
            name = f"{choices[0]}_{digest & 0xFFFF:04x}"
        self._taken.add(name)
        return name
