"""Checks on what a sender does with each answer: stop, or retry on the declared schedule."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from email.utils import parsedate_to_datetime

from hookwright.conformance.sender.checks.base import (
    Case,
    Finding,
    Verdict,
    both,
    check,
    found,
    listing,
    no_retry_seen,
    skip,
)
from hookwright.conformance.sender.plan import ALWAYS_FAILING, MIXED_FAILURES
from hookwright.conformance.sender.record import Step, steps_of
from hookwright.conformance.sender.script import Answer, Kind, kind_of
from hookwright.conformance.sender.timing import JITTER, SLACK, earliest
from hookwright.text import counted

NEVER = "The profile says that nothing is retried."


def _probes(case: Case, kind: Kind, wanted: Callable[[Answer], bool]) -> tuple[list[Step], set[str]]:
    """The steps that tried such an answer, and every such answer that the plan holds."""
    steps = [step for step in case.steps if case.timing.kind(step) == kind and wanted(step.answer)]
    planned = {
        str(answer)
        for delivery in case.record.deliveries
        for answer in delivery.scenario.answers
        if kind_of(case.profile, answer) == kind and wanted(answer)
    }
    return steps, planned


def _covered(planned: set[str], shown: list[Step], seen: str) -> Verdict:
    """Pass only if every planned answer was seen to have its effect."""
    unseen = planned - {str(step.answer) for step in shown}
    evidence = [attempt for step in shown for attempt in both(step)]
    if shown and not unseen:
        return Verdict("pass", seen, evidence)
    rest = f"Not seen in the time watched: what follows {listing(unseen)}." if unseen else "It would not fit the wait."
    return Verdict("unobserved", f"{seen} {rest}" if shown else rest, evidence)


def must_stop(case: Case, kind: Kind, wanted: Callable[[Answer], bool] = lambda answer: True) -> Verdict:
    timing = case.timing
    steps, planned = _probes(case, kind, wanted)
    again = [step for step in steps if step.retry]
    if again:
        detail = f"The event was sent again after {listing(step.answer for step in again)}."
        return Verdict("fail", detail, [attempt for step in again for attempt in both(step)])
    # Silence after the last attempt of a schedule shows nothing about the answer.
    quiet = [step for step in steps if timing.quiet(step) and not (timing.delays and timing.spent(step))]
    watched = min((timing.gap(step) for step in quiet), default=0)
    return _covered(planned, quiet, f"Nothing followed {listing(s.answer for s in quiet)} in {watched:.0f} s watched.")


def must_retry(case: Case, kind: Kind, wanted: Callable[[Answer], bool] = lambda answer: True) -> Verdict:
    timing = case.timing
    if timing.delays == ():
        return skip(NEVER)
    steps, planned = _probes(case, kind, wanted)
    # A sender that runs out of attempts too soon fails `retry.limit`; the answer that it last got is not to blame.
    ran_out = min((step.index for step in _gave_up(case, ALWAYS_FAILING) if step.index), default=None)
    steps = [
        step
        for step in steps
        if not timing.spent(step) and not step.delivery.followed and (step.retry or step.index != ran_out)
    ]
    if missing := [step for step in steps if timing.expected(step) == "retry" and timing.missing(step)]:
        watched = min(timing.gap(step) for step in missing)
        detail = f"No retry followed {listing(step.answer for step in missing)} in {watched:.0f} s watched."
        return Verdict("fail", detail, [step.attempt for step in missing])
    shown = [step for step in steps if step.retry]
    if not shown and timing.delays is None:
        return no_retry_seen(case)
    return _covered(planned, shown, f"A retry followed {listing(step.answer for step in shown)}.")


def _gave_up(case: Case, *scenarios: str) -> list[Step]:
    timing = case.timing
    return [
        step
        for step in case.steps
        if step.delivery.scenario.name in scenarios and timing.expected(step) == "retry" and timing.missing(step)
    ]


@check(
    "success",
    "must",
    "Each success code ends delivery",
    why="A receiver that has said yes gets duplicates, and may in the end be disabled.",
    fix="Count every status in the profile's `success` as delivered, whatever the answer's body, and send once.",
)
def success(case: Case) -> Verdict:
    if not case.profile.success:
        return skip("The profile does not say which statuses mean success.")
    return must_stop(case, "success", lambda answer: answer.plain)


@check(
    "retry.statuses",
    "must",
    "Each retried status is retried",
    why="A receiver that is down or busy for a moment loses the event.",
    fix="Retry every status in the profile's `retry.statuses`. An exact code beats a class.",
)
def retry_statuses(case: Case) -> Verdict:
    if case.timing.delays != () and not case.profile.retry.statuses:
        return skip("The profile does not say which statuses are retried.")
    return must_retry(case, "retry", lambda answer: answer.plain)


@check(
    "retry.drop",
    "must",
    "A dropped connection is retried",
    why="A receiver that restarts in the middle of a request loses the event.",
    fix="Treat every network error as a failed attempt.",
)
def retry_drop(case: Case) -> Verdict:
    return must_retry(case, "drop")


@check(
    "retry.timeout",
    "must",
    "A timeout is retried",
    why="A request without an answer may never have been handled.",
    fix="Treat a timeout as a failed attempt.",
)
def retry_timeout(case: Case) -> Verdict:
    return must_retry(case, "stall") if case.profile.timeout else skip("The profile declares no timeout.")


@check(
    "retry.final",
    "must",
    "No final status is retried",
    why="The contract lets a receiver refuse an event for good.",
    fix="Give up at once on every status in the profile's `retry.final`.",
)
def retry_final(case: Case) -> Verdict:
    if case.timing.delays == ():
        return skip(NEVER)
    if not _probes(case, "final", lambda answer: True)[1]:
        return skip("The profile names no final status.")
    return must_stop(case, "final")


@check(
    "retry.stop",
    "must",
    "A stop signal ends retries",
    why="A receiver that has asked the sender to stop keeps getting requests.",
    fix="Give up on the statuses in `retry.disable_on` and the headers in `retry.stop_header`.",
)
def retry_stop(case: Case) -> Verdict:
    retry = case.profile.retry
    if retry.delays == () or not (retry.disable_on or retry.stop_header):
        return skip(NEVER if retry.delays == () else "The profile names no stop signal.")
    return must_stop(case, "stop")


@check(
    "retry.delays",
    "must",
    "Retries keep to the declared delays",
    why="Early retries press on a receiver that is in trouble, and use up the attempts before it is back. "
    "Late ones delay the event.",
    fix="Wait the profile's `retry.delays`, in order, after every kind of failure. Jitter of a quarter is allowed.",
)
def retry_delays(case: Case) -> Verdict:
    timing = case.timing
    if not timing.delays:
        return skip("The profile declares no delays." if timing.delays is None else NEVER)
    timed = [
        (step, delay, step.retry.at - step.attempt.at)  # a sender may count from the attempt's start
        for step in case.steps
        if step.retry and timing.expected(step) != "stop" and not step.answer.retry_after
        if (delay := timing.delay(step)) is not None and not (step.answer.seconds and step.answer.act == "answer")
    ]
    if not timed:
        return no_retry_seen(case)

    def finding(step: Step, gap: float) -> Finding:
        declared = f"the contract says {timing.delay(step):g} s"
        return f"Retry {step.index + 1} came {gap:.1f} s after {step.answer}; {declared}.", both(step)[::-1]

    early = [finding(step, gap) for step, delay, gap in timed if gap < earliest(delay) - case.record.lag]
    early += [
        finding(step, timing.gap(step))
        for step, delay, gap in timed
        if step.attempt.hung_up and 0 <= timing.gap(step) < SLACK / 4 and gap < delay * (1 - JITTER) - timing.noise
        if delay >= 2 * SLACK and step.attempt.seconds > SLACK / 2  # no delay at all after a timeout
    ]
    # Jitter and rounding scatter the gaps. If nearly all are short, the delay itself is.
    by_index = defaultdict(list)
    for step, delay, gap in timed:
        if not step.answer.seconds:
            by_index[step.index, delay].append((gap, step))
    for (_, delay), gaps in by_index.items():
        gap, step = sorted(gaps, key=lambda item: item[0])[len(gaps) * 3 // 4]
        if len(gaps) > 1 and delay >= 2 * SLACK and gap < delay * (1 - JITTER) - case.record.lag / 2:
            early.append(finding(step, gap))
    late = [finding(step, timing.gap(step)) for step, delay, _ in timed if timing.gap(step) > timing.latest(delay)]
    if verdict := found("fail", early) or found("warn", late):
        return verdict
    count = max(step.index for step, _, _ in timed) + 1
    evidence = [attempt for step, _, _ in timed for attempt in both(step)]
    detail = f"{counted(len(timed), 'retry', 'retries')} came on time"
    if count < len(timing.delays):
        return Verdict("unobserved", f"{detail}, which shows {count} of the {len(timing.delays)} delays.", evidence)
    return Verdict("pass", f"{detail}.", evidence)


@check(
    "retry.limit",
    "must",
    "An event gets the declared number of attempts",
    why="With fewer, an outage that the contract covers loses events. With more, receivers may have forgotten the id.",
    fix="Make one attempt more than there are `retry.delays`, and count every kind of failure.",
)
def retry_limit(case: Case) -> Verdict:
    timing = case.timing
    if timing.delays is None:
        span = case.profile.retry.span
        return skip("The profile declares no delays.") if span is None else _within_span(case, span)
    limit = len(timing.delays) + 1
    declared = f"the contract says {counted(limit, 'attempt')}"
    last = [step for step in case.steps if step.index == limit - 1]
    # Sending again after a success is another check's fault, as is all that follows from it.
    last = [step for step in last if all(timing.kind(s) != "success" for s in steps_of(step.delivery)[:limit])]
    faults: list[Finding] = [
        (f"Attempt {limit + 1} came, after {step.answer}; {declared}.", both(step)[::-1]) for step in last if step.retry
    ]
    faults += [
        (
            f"Nothing followed attempt {step.index + 1} of {step.delivery.scenario.name} "
            f"in {timing.gap(step):.0f} s watched; {declared}.",
            [step.attempt],
        )
        for step in _gave_up(case, ALWAYS_FAILING, MIXED_FAILURES)
    ]
    if verdict := found("fail", faults):
        return verdict
    quiet = [step for step in last if timing.quiet(step)]
    if not any(step.delivery.scenario.name == ALWAYS_FAILING for step in quiet):
        return Verdict("unobserved", "The end of the schedule was not seen in the time watched.")
    watched = min(timing.gap(step) for step in quiet)
    detail = f"A failing event got {counted(limit, 'attempt')}, then none in {watched:.0f} s watched."
    return Verdict("pass", detail, quiet[0].delivery.attempts)


def _within_span(case: Case, span: float) -> Verdict:
    failing, latest = case.record.find(ALWAYS_FAILING), case.timing.latest(span)
    if failing and failing.attempts:
        first, last = failing.attempts[0], failing.attempts[-1]
        seen = f"The last attempt came {last.at - first.at:.0f} s after the first; the contract says {span:g} s."
        if last.at - first.at > latest:
            return Verdict("fail", seen, [last, first])
        if case.record.now - first.at > latest + span / 2:
            return Verdict("pass", seen, failing.attempts)
    return Verdict("unobserved", "The end of the schedule was not seen in the time watched.")


@check(
    "retry.after",
    "must",
    "Retry-After is heeded",
    why="A receiver that is overloaded has said when it can take more.",
    fix="Wait at least as long as Retry-After asks, in seconds or as a date, up to a cap of your own.",
)
def retry_after(case: Case) -> Verdict:
    if not case.profile.retry.retry_after:
        return skip("The profile does not say that Retry-After is heeded.")
    if case.timing.delays != () and not _probes(case, "retry", lambda answer: bool(answer.retry_after))[1]:
        return skip("The profile retries neither 429 nor 503.")
    retried = must_retry(case, "retry", lambda answer: bool(answer.retry_after))
    if retried.status == "fail":
        return retried
    return found("fail", _too_soon(case, dates=False)) or found("warn", _too_soon(case, dates=True)) or retried


def _too_soon(case: Case, *, dates: bool) -> Iterator[Finding]:
    for step in case.steps:
        asked = step.attempt.response_headers.get("Retry-After")
        if asked and step.retry and step.attempt.ended and step.answer.as_date == dates:
            seconds = parsedate_to_datetime(asked).timestamp() - step.attempt.ended if dates else int(asked)
            if (gap := case.timing.gap(step)) < seconds - SLACK:
                form = " as a date" if dates else ""
                text = f"{step.answer.status} asked for {seconds:.0f} s{form}, and the retry came after {gap:.1f} s."
                yield text, both(step)


@check(
    "redirects",
    "must",
    "Redirects are handled as declared",
    why="A followed redirect takes a signed event to an address that nobody checked, or turns it into an empty GET.",
    fix="Set the HTTP client's redirect option to the profile's `redirects`; most clients follow by default.",
)
def redirects(case: Case) -> Verdict:
    if case.profile.redirects is None:
        return skip("The profile does not say whether redirects are followed.")
    steps = [step for step in case.steps if step.answer.redirects and step.attempt.ended]
    planned = {str(a) for delivery in case.record.deliveries for a in delivery.scenario.answers if a.redirects}
    # A client follows at once, so a short silence is enough.
    waited = [step for step in steps if step.retry or case.timing.gap(step) > 2 * SLACK + case.timing.noise]
    if case.profile.redirects:
        kept = [s for s in steps if any(moved.body == s.attempt.body[: 2**16] for moved in s.delivery.followed)]
        faults = [(f"{s.answer} was not followed with the same body.", [s.attempt]) for s in waited if s not in kept]
        return found("fail", faults) or _covered(planned, kept, "307 was followed with the same body.")
    followed: list[Finding] = []
    for delivery in case.record.deliveries:
        for moved in delivery.followed:
            cause = [attempt for attempt in delivery.attempts if attempt.answer.redirects and attempt.at <= moved.at][
                -1
            ]
            followed.append((f"{cause.answer} was followed with a {moved.method}.", [moved, cause]))
    seen = f"None of {listing(step.answer for step in waited)} was followed."
    return found("fail", followed) or _covered(planned, waited, seen)
