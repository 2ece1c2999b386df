"""Runs checks against a URL."""

import time
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any

from hookwright.conformance.client import Client, require_url
from hookwright.conformance.receiver.checks import CHECKS
from hookwright.conformance.receiver.control import send_control
from hookwright.conformance.receiver.events import Events
from hookwright.conformance.receiver.forge import Forge
from hookwright.conformance.receiver.judging import run_cases
from hookwright.conformance.receiver.model import Check, NotApplicable, NotSeen, Steps, Verdict, Wait
from hookwright.conformance.receiver.observers import Observer
from hookwright.conformance.receiver.session import MAX_SECONDS, Session
from hookwright.conformance.redaction import Redactor
from hookwright.conformance.results import CheckResult, Report, Status, make_report, select
from hookwright.contract import Contract

CONTROL = "control.accepted"
CONTROL_REFUSED = "The valid control event was refused, so later refusals would prove nothing."


def answer_timeout(contract: Contract) -> float:
    """Longer than the sender waits, so that a late answer is seen as late and not as missing."""
    return max(contract.require_profile().timeout or 25, 10) + 5


class ReceiverSuite:
    """The checks, aimed at one URL. The control is sent once, however often `run` is called."""

    def __init__(
        self,
        contract: Contract,
        url: str,
        secrets: str | Sequence[str],
        *,
        observer: Observer | None = None,
        client: Client | None = None,
        event: str | None = None,
        payload: Any = None,
        settle: float | None = None,
        wait_ready: float = 0,
        max_seconds: float = MAX_SECONDS,
    ) -> None:
        """`payload` is an event's body, or a function that makes one for an event id. A `Sink` must be started."""
        require_url(url)
        secrets = [secrets] if isinstance(secrets, str) else list(secrets)
        client = client or Client(timeout=answer_timeout(contract))
        self.events = Events(contract, event, payload, prefer_test=observer is None)
        forge = Forge(self.events, secrets[0])
        self._session = Session(url, forge, client, observer, settle=settle, max_seconds=max_seconds)
        self._redactor = Redactor(forge.profile, secrets, client.headers, [url, client.proxy])
        self._wait_ready = wait_ready
        self._control: Verdict | None = None

    def run(
        self,
        only: Sequence[str] = (),
        *,
        strict: bool = False,
        known: Sequence[str] = (),
        progress: Callable[[str], object] = lambda check_id: None,
    ) -> Report:
        """Run the checks that `only` names, or all. The report always starts with the control."""
        session, started = self._session, time.time()
        ids = select([check.id for check in CHECKS], only)
        checks = [check for check in CHECKS if check.id in ids or check.id == CONTROL]
        session.restart_limits()
        self._control = self._control or send_control(session, self._wait_ready)
        verdicts = {CONTROL: self._control}
        seconds = {check.id: 0.0 for check in checks} | {CONTROL: time.time() - started}
        if session.control:
            verdicts |= self._run_together((check for check in checks if check.id != CONTROL), seconds, progress)
        results = [
            _result(check, verdicts.get(check.id, Verdict("skip", CONTROL_REFUSED)), seconds[check.id])
            for check in checks
        ]
        return make_report(
            "receiver",
            session.url,
            self.events.contract.title,
            results,
            self._redactor,
            strict=strict,
            known=known,
            started=started,
            seconds=time.time() - started,
            notes=self._notes(),
        )

    def _run_together(
        self, checks: Iterable[Check], seconds: dict[str, float], progress: Callable[[str], object]
    ) -> dict[str, Verdict]:
        """Take each check up to its next wait, one after the other, then wait once for them all."""
        verdicts: dict[str, Verdict] = {}
        ready = {check.id: self._steps(check) for check in checks}
        parked: dict[str, Steps] = {}
        while ready:
            waiting: dict[str, Steps] = {}
            for check_id, steps in ready.items():
                progress(check_id)
                clock = time.monotonic()
                try:
                    (parked if next(steps) is Wait.END else waiting)[check_id] = steps
                except StopIteration as end:
                    verdicts[check_id] = end.value
                seconds[check_id] += time.monotonic() - clock
            if waiting or parked:
                progress("waiting for effects")
                self._session.settle()
            ready, parked = (waiting, parked) if waiting else (parked, {})
        return verdicts

    def _steps(self, check: Check) -> Steps:
        session = self._session
        try:
            if check.cases:
                broken: Status = "fail" if check.level == "must" else "warn"
                return (yield from run_cases(session, check.cases(session.forge), broken))
            assert check.scenario is not None
            steps = check.scenario(session)
            return (yield from steps) if isinstance(steps, Generator) else steps
        except NotApplicable as reason:
            return Verdict("skip", str(reason))
        except NotSeen as error:
            return error.verdict

    def _notes(self) -> Iterable[str]:
        session, effects = self._session, self._session.effects
        if session.control and not effects.blind:
            manner = "after its answer, from a queue" if effects.queued else "before its answer"
            yield f"The receiver acts {manner}. Effects were watched for {effects.quiet:.1f} s after the last."
        if session.forge.skew:
            yield f"Its Date header is {session.forge.skew:+.0f} s from our clock; signed times allow for that."


def _result(check: Check, verdict: Verdict, seconds: float) -> CheckResult:
    return CheckResult(
        check.id,
        check.title,
        check.level,
        verdict.status,
        verdict.detail,
        check.why,
        check.fix,
        verdict.exchanges,
        seconds=seconds,
    )
