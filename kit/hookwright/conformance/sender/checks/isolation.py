"""Checks that one receiver's behaviour does not reach another, and the faults that no run can show."""

from hookwright.conformance.sender.checks.base import Case, Verdict, check, skip
from hookwright.conformance.sender.server import COOKIE
from hookwright.conformance.sender.timing import SLACK
from hookwright.contract.location import header_value
from hookwright.text import counted

MARGIN = 0.2  # a request this close to a hold's edge may have been on its way, or released by it


@check(
    "isolation.slow",
    "should",
    "A slow endpoint holds up no other",
    why="One customer's outage delays everybody's events.",
    fix="Deliver to several endpoints at once, and never sleep in a worker until a retry is due.",
)
def isolation_slow(case: Case) -> Verdict:
    record = case.record
    if record.mode == "hand":
        return skip("It needs a second endpoint; use --trigger.")
    if not case.profile.timeout:
        return skip("The profile declares no timeout.")
    holds = [step.attempt for step in case.steps if step.answer.seconds]
    blocked = []
    for held in holds:
        end = held.ended or record.now
        others = [attempt for attempt in record.attempts if attempt.url != held.url]
        if during := [attempt for attempt in others if held.at < attempt.at < end - MARGIN]:
            detail = f"{counted(len(during), 'request')} reached other endpoints while one was held."
            return Verdict("pass", detail, [held, during[0]])
        waiting = [d for d in record.deliveries if d.asked and d.asked < end - SLACK and not d.trigger_error]
        if end - held.at > SLACK and any(not d.attempts or d.attempts[0].at > held.at for d in waiting):
            blocked.append(held)
    if blocked:
        return Verdict("warn", "Nothing reached other endpoints while one was held, though events waited.", blocked)
    return skip("No other event was due while an endpoint was held.")


@check(
    "isolation.exhausted",
    "must",
    "An event that was given up on blocks no later one",
    why="One event that a receiver cannot take would cost it all the rest.",
    fix="Take a failed event out of the queue, and disable an endpoint only as the profile says.",
)
def isolation_exhausted(case: Case) -> Verdict:
    profile = case.profile
    if profile.retry.delays is None:
        return skip("The profile declares no delays.")
    if not profile.event.id or profile.retry.disable_after == 1:
        return skip("It needs an event id, and an endpoint that outlives one failed event.")
    for delivery in case.record.deliveries:
        if not delivery.scenario.follows:
            continue
        if delivery.attempts:
            return Verdict("pass", "The next event for the same URL arrived.", delivery.attempts[:1])
        if delivery.trigger_error:
            return skip(f"It needs a second event for one URL, and {delivery.trigger_error}")
        if case.timing.lost(delivery):
            return Verdict("fail", "The next event for the same URL was triggered and never arrived.")
    return Verdict("unobserved", "No event was seen to follow one that had used up its attempts.")


@check(
    "isolation.cookies",
    "should",
    "Cookies are not kept",
    why="A cookie that one receiver sets can reach another on the same host, and steer its load balancer.",
    fix="Turn the HTTP client's cookie jar off.",
)
def isolation_cookies(case: Case) -> Verdict:
    attempts = case.record.attempts
    if kept := [attempt for attempt in attempts if COOKIE in (header_value(attempt.headers, "Cookie") or "")]:
        return Verdict("warn", f"{counted(len(kept), 'request')} brought back a cookie that we had set.", kept)
    first = min((attempt.ended for attempt in attempts if attempt.ended and attempt.response_headers), default=None)
    if later := [attempt for attempt in attempts if first and attempt.at > first]:
        return Verdict("pass", f"None of {counted(len(later), 'later request')} brought ours back.", later[:1])
    return Verdict("unobserved", "No request came after our first answer.")


def _unseen(id: str, title: str, reason: str) -> None:
    check(id, "should", title, why="", fix="")(lambda case: skip(reason))


_unseen("isolation.fan-out", "One endpoint's failure costs no other a duplicate", "It needs one event for two URLs.")
_unseen("answer.size", "Answers are read to a bound", "Socket buffers hide how much of an answer was read.")
_unseen("endpoint.disable", "A dead endpoint is disabled as declared", "It needs a view of the sender's endpoints.")
_unseen("rotation", "Both secrets sign during a rotation", "It needs control of the sender's secrets.")
_unseen("restart", "Retries survive a restart", "It needs control of the sender's process.")
