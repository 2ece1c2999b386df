"""Reports end up as CI artefacts: none may hold a secret, a -H value, a URL's credentials or a whole signature."""

import base64
import hashlib
import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote, unquote

from hookwright.conformance.results import CheckResult, Exchange
from hookwright.contract import Profile

HIDDEN = "[redacted]"
KEPT_BODY_BYTES = 4096
KEPT_SIGNATURE_CHARS = 8
# A shorter -H value, such as "1", is hidden in its header only: hiding it everywhere would garble the report.
MIN_SEARCHED_CHARS = 4

_CREDENTIAL_HEADERS = {"authorization", "proxy-authorization", "cookie", "set-cookie", "x-api-key"}
_USERINFO = re.compile(r"(?<=://)[^/?#\s]*(?=@)")
_QUERY_VALUE = re.compile(r"([?&][^=&#\s]*=)([^&#\s]+)")
_TOKEN = re.compile(r"[\w+/-]{20,}", re.ASCII)


def public_url(url: str) -> str:
    """A URL without its credentials and its query's values."""
    return _QUERY_VALUE.sub(rf"\1{HIDDEN}", _USERINFO.sub(HIDDEN, url))


class Redactor:
    """Hides `secrets`, the values of `headers` and the credentials in `urls`, and cuts whatever looks like a MAC."""

    def __init__(
        self,
        profile: Profile,
        secrets: Iterable[str],
        headers: Mapping[str, str] | None = None,
        urls: Iterable[str | None] = (),
    ) -> None:
        scheme, headers = profile.signature, headers or {}
        self._signature_header = (scheme.at.header or "").lower()
        self._hidden_headers = _CREDENTIAL_HEADERS | {name.lower() for name in headers}

        secrets = list(secrets)
        others = [secret.removeprefix(scheme.key.prefix).rstrip("=") for secret in secrets]
        others += headers.values()
        others += [value.partition(" ")[2] for value in headers.values()]  # the token after "Bearer"
        others += [part for url in urls if url for part in _credentials(url)]
        words = [*secrets, *(word for word in others if len(word) >= MIN_SEARCHED_CHARS)]
        forms = {form for word in words if word for form in _spellings(word)}
        self._words = sorted(forms, key=len, reverse=True)

        # By shape, not by value: a receiver's error page may quote the signature that it expected.
        shortest = hashlib.new(scheme.hash_name).digest_size * 4 // 3
        alphabet = "_-" if scheme.encoding == "base64url" else r"+/\\"  # JSON may write / as \/
        self._mac = re.compile(rf"[A-Za-z0-9{alphabet}]{{{shortest},}}|[0-9A-Fa-f]{{40,}}")

    def url(self, url: str) -> str:
        return self._hide_words(public_url(url))

    def text(self, text: str) -> str:
        return self._mac.sub(_cut, self._hide_words(text))

    def result(self, result: CheckResult) -> CheckResult:
        return replace(
            result,
            detail=self.text(result.detail),
            exchanges=tuple(map(self.exchange, result.exchanges)),
            data=self._value(result.data),
        )

    def exchange(self, exchange: Exchange) -> Exchange:
        return replace(
            exchange,
            url=self.url(exchange.url),
            label=self.text(exchange.label),
            request_headers=self._headers(exchange.request_headers),
            request_body=self._body(exchange.request_body),
            request_size=exchange.request_size or len(exchange.request_body),
            response_headers=self._headers(exchange.response_headers),
            response_body=self._body(exchange.response_body),
            error=exchange.error and self.text(exchange.error),
        )

    def _hide_words(self, text: str) -> str:
        for word in self._words:
            text = text.replace(word, HIDDEN)
        return text

    def _headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        shown = {}
        for name, value in headers.items():
            if name.lower() in self._hidden_headers:
                value = HIDDEN
            elif name.lower() == self._signature_header or "signature" in name.lower():
                value = _TOKEN.sub(_cut, self._hide_words(value))
            shown[name] = self.text(value)
        return shown

    def _body(self, body: bytes) -> bytes:
        # Cut after hiding, so that the cut cannot leave the first half of a secret.
        text = self.text(body[: KEPT_BODY_BYTES * 16].decode(errors="surrogateescape"))
        return text.encode(errors="surrogateescape")[:KEPT_BODY_BYTES]

    def _value(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: self._value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._value(item) for item in value]
        return self.text(value) if isinstance(value, str) else value


def _spellings(word: str) -> set[str]:
    """A word as it is, and as JSON writers, URLs and error pages escape it."""
    escapes = {"/": r"\/", "+": r"\u002B", "=": r"\u003d"}  # PHP, .NET, Gson
    in_json = json.dumps(word)[1:-1]
    forms = {in_json.replace(char, escape) for char, escape in escapes.items()}
    return forms | {word, in_json, quote(word), quote(word, safe=""), html.escape(word)}


def _cut(match: re.Match[str]) -> str:
    return match[0][:KEPT_SIGNATURE_CHARS] + "…"


def _credentials(url: str) -> Iterator[str]:
    if match := _USERINFO.search(url):
        user, _, password = match[0].partition(":")
        yield from (match[0], password or user, unquote(password or user))
        yield base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode()).decode()
    yield from (value for _, value in _QUERY_VALUE.findall(url) if len(value) >= 8)
