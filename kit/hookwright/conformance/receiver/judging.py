"""Sends a check's cases, and judges each answer and effect."""

from collections.abc import Iterable, Sequence

from hookwright.conformance.receiver.model import Case, NotApplicable, NotSeen, Sent, Steps, Verdict, Wait, verdict
from hookwright.conformance.receiver.session import BUSY, Session
from hookwright.conformance.results import Status
from hookwright.text import counted

_WORST_FIRST: tuple[Status, ...] = ("fail", "warn", "unobserved", "pass")
NAMED_CASES = 3


def run_cases(session: Session, cases: Iterable[Case], broken: Status) -> Steps:
    tried: list[tuple[Case, Sent]] = []
    verdicts: list[Verdict] = []
    obstacle = NotApplicable("The contract gives nothing to try.")
    for case in cases:
        try:
            tried.append((case, _send(session, case)))
        except NotApplicable as error:
            obstacle = error
        except NotSeen as error:
            verdicts.append(error.verdict)
        if tried and tried[-1][1].exchange.timed_out:
            break  # each further one could cost as long
    if not tried and not verdicts:
        raise obstacle
    yield Wait.END
    for case, sent in tried:
        try:
            if case.expect == "refuse":
                verdicts.append(judge_refusal(session, sent, broken))
            else:
                verdicts.append(_judge_acceptance(session, case, sent, broken))
        except NotSeen as error:
            verdicts.append(error.verdict)
    return worst(verdicts)


def worst(verdicts: Sequence[Verdict]) -> Verdict:
    """One verdict for several requests, with the most telling exchanges first."""
    ranked = sorted(verdicts, key=lambda one: _WORST_FIRST.index(one.status))
    status = ranked[0].status
    details = list(dict.fromkeys(one.detail for one in ranked if one.status == status))
    more = f" And {counted(len(details) - NAMED_CASES, 'more case')}." if len(details) > NAMED_CASES else ""
    exchanges = tuple(exchange for one in ranked for exchange in one.exchanges)
    return Verdict(status, " ".join(details[:NAMED_CASES]) + more, exchanges)


def told(sent: Sent) -> str:
    label = sent.exchange.label
    return f"{label[:1].upper()}{label[1:]} got {sent.exchange.answer}"


def judge_refusal(session: Session, sent: Sent, broken: Status) -> Verdict:
    effects, exchange = session.effects, sent.exchange
    if not exchange.reached:
        raise NotSeen("The receiver could not be reached any more.", sent)
    try:
        acted = effects.count(sent.request.event_id)
    except NotSeen:
        acted = None
    if acted:
        return verdict(broken, f"{told(sent)} and took effect.", sent)
    if session.accepted(sent):
        if acted is None:
            return verdict(broken, f"{told(sent)}, and no observer showed that it had no effect.", sent)
        effects.confirm()
        session.require_steady(sent, effect=True)
        return verdict("pass", f"{told(sent)} and had no effect.", sent)
    if not exchange.status or not 400 <= exchange.status < 500:
        return verdict("warn", f"{told(sent)}, not a clean refusal: answer 401 without raising an error.", sent)
    session.require_steady(sent)
    return verdict("pass", f"{told(sent)}.", sent)


def _send(session: Session, case: Case) -> Sent:
    if case.expect == "refuse":
        return session.insist(case.make, case.label, busy=[429])
    sent = session.insist(case.make, case.label, BUSY)
    if session.accepted(sent):
        return session.expecting(sent) if case.acts else sent
    if case.leeway is not None and sent.exchange.seconds > case.leeway:
        raise NotSeen(f"{told(sent)}, but so slowly that it may have been stale by then.", sent)
    if case.baseline and not session.accepted(plain := session.insist(case.baseline, "the same, but plain")):
        raise NotSeen("The receiver refuses this event in plain form too, so the probe shows nothing.", sent, plain)
    return sent


def _judge_acceptance(session: Session, case: Case, sent: Sent, broken: Status) -> Verdict:
    if not session.accepted(sent):
        if not sent.exchange.reached:
            raise NotSeen("The receiver could not be reached any more.", sent)
        session.require_steady(sent)
        return verdict(broken, f"{told(sent)}.", sent)
    if case.acts and not session.effects.blind and not session.effects.happened(sent.request.event_id):
        return session.lost(f"{told(sent)}, but had no effect", sent, status=broken)
    return verdict("pass", f"{told(sent)}.", sent)
