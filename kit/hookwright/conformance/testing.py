"""What the pytest plugin's fixtures hand to a test."""

import contextlib
import inspect
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from hookwright.bodies import encode
from hookwright.conformance import receiver, sender
from hookwright.conformance.reports import explain
from hookwright.conformance.results import Report, select
from hookwright.conformance.sender.triggers import Trigger
from hookwright.conformance.serving import App, serve
from hookwright.contract import Contract, load_contract
from hookwright.errors import HookwrightError
from hookwright.outgoing import request_headers
from hookwright.samples.events import fresh_message
from hookwright.signing import Signer
from hookwright.text import printable, suggestion

_RUNS = pytest.StashKey[dict[object, Report | HookwrightError]]()


class ConformanceWarning(UserWarning):
    """A check found that a "should" does not hold."""


def check_ids(role: str) -> list[str]:
    return list(sender.CHECKS) if role == "sender" else [check.id for check in receiver.CHECKS]


@contextlib.contextmanager
def clear_errors() -> Iterator[None]:
    """Show what the user can mend as one message. A traceback would also print the secret among its arguments."""
    try:
        yield
    except HookwrightError as error:
        raise pytest.fail.Exception(f"Hookwright could not run: {error}", pytrace=False) from None


def configured_contract(config: pytest.Config) -> Contract:
    def setting(name: str) -> str | None:
        if given := config.getoption(f"hookwright_{name}"):
            return str(given)
        value = config.getini(f"hookwright_{name}")
        return (str(config.rootpath / value) if (config.rootpath / value).exists() else value) if value else None

    default = next(
        (path for folder in (Path(), config.rootpath) if (path := folder / "webhook.schema.json").exists()), None
    )
    schema = setting("schema") or os.environ.get("HOOKWRIGHT_SCHEMA") or (default and str(default))
    with clear_errors():
        if not (schema or setting("profile")):
            raise HookwrightError(
                "there is no webhook.schema.json here. Set hookwright_schema or hookwright_profile in pytest's "
                "configuration, or override the webhook_contract fixture."
            )
        return load_contract(schema, setting("profile"))


@dataclass(frozen=True, slots=True)
class SignedRequest:
    body: bytes
    headers: dict[str, str]
    payload: Any
    id: str


@dataclass(frozen=True, slots=True)
class SignedRequests:
    contract: Contract
    secret: str = field(repr=False)

    def __call__(
        self, event: str | None = None, payload: Any = None, *, secret: str | None = None, now: float | None = None
    ) -> SignedRequest:
        """A sample of `event`, or a copy of `payload`, with a new id. Another `secret` forges it; `now` ages it."""
        message = fresh_message(self.contract, event, payload)
        signer = Signer(self.contract.require_profile(), self.secret if secret is None else secret)
        body = encode(message.payload)
        headers = request_headers(signer, body, event_id=message.id, name=message.name, now=now)
        return SignedRequest(body, headers, message.payload, message.id)


def _require_options(function: Callable[..., object], options: Iterable[str]) -> None:
    """Python's own TypeError would come with a traceback, and so with the secret."""
    known = inspect.signature(function).parameters
    for name in options:
        if name not in known:
            raise HookwrightError(f"there is no option {name!r}.{suggestion(name, known)}")


class _Item:
    """One check of one test function. The first item to run plays all that were selected, side by side."""

    role: str

    def __init__(self, request: pytest.FixtureRequest, check_id: str, contract: Contract, secret: str) -> None:
        self.id, self._request, self._contract, self._secret = check_id, request, contract, secret
        self._parameter = f"hookwright_{self.role}_check"

    def __repr__(self) -> str:
        return f"<{self.role} check {self.id}>"

    def _family(self, item: pytest.Item) -> object:
        """What the items of one function share, unless its own parameters set them apart."""
        if not isinstance(item, pytest.Function) or not hasattr(item, "callspec"):
            return None
        others = tuple((name, id(value)) for name, value in item.callspec.params.items() if name != self._parameter)
        return item.parent, item.originalname, self.role, others

    def _judge(self, run: Callable[[list[str], bool], Report], strict: bool | None, known: Sequence[str]) -> None:
        config, family = self._request.config, self._family(self._request.node)
        runs = config.stash.setdefault(_RUNS, {})
        siblings: list[Any] = [item for item in self._request.session.items if self._family(item) == family]
        ids = [item.callspec.params[self._parameter] for item in siblings]
        if family not in runs:
            try:
                select(check_ids(self.role), known)
                runs[family] = run(ids, config.getoption("hookwright_strict") if strict is None else strict)
            except HookwrightError as error:
                runs[family] = error
        with clear_errors():
            if isinstance(report := runs[family], HookwrightError):
                raise report
        # After a failed control the rest are skipped. Chosen alone, they must not look like a clean run.
        control = report.checks[0]
        check = control if control.status == "fail" and control.id not in ids else report[self.id]

        text = "\n".join([f"{check.id}: {check.title}", *(f"{label:<8}{line}" for label, line in explain(check))])
        if report.blocks(check):
            pytest.fail(f"{check.status} {text}", pytrace=False)
        if check.known:
            pytest.xfail(printable(check.detail))
        if check.status == "warn":
            warnings.warn(text, ConformanceWarning, stacklevel=3)
        elif check.status != "pass":
            raise pytest.skip.Exception(f"{check.status}: {printable(check.detail)}", _use_item_location=True)


class ReceiverItem(_Item):
    role = "receiver"

    def __call__(
        self,
        target: str | App,
        *,
        path: str = "/",
        observer: Callable[[str], int] | None = None,
        strict: bool | None = None,
        known: Sequence[str] = (),
        **options: Any,
    ) -> None:
        """`observer` says how many times an event id took effect. `options` go to `ReceiverSuite`."""

        def run(ids: list[str], strict: bool) -> Report:
            _require_options(receiver.ReceiverSuite, options)
            with contextlib.ExitStack() as stack:
                url = target if isinstance(target, str) else f"{stack.enter_context(serve(target))}/{path.lstrip('/')}"
                suite = receiver.ReceiverSuite(self._contract, url, self._secret, observer=observer, **options)
                return suite.run(ids, strict=strict, known=known)

        self._judge(run, strict, known)


class SenderItem(_Item):
    role = "sender"

    def __call__(
        self, trigger: Trigger, *, strict: bool | None = None, known: Sequence[str] = (), **options: Any
    ) -> None:
        """`trigger` makes the sender emit one event. `options`, such as `wait`, go to `check_sender`."""

        def run(ids: list[str], strict: bool) -> Report:
            _require_options(sender.check_sender, options)
            secrets = [self._secret]
            return sender.check_sender(
                self._contract, trigger, secrets=secrets, only=ids, strict=strict, known=known, **options
            )

        self._judge(run, strict, known)
