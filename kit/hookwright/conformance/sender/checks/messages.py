"""Checks on what each request holds: its signature, time, headers and payload."""

import base64
import json
import re
from collections.abc import Callable, Iterator

from hookwright.conformance.sender.checks.base import Case, Finding, Verdict, check, found, no_retry_seen, skip
from hookwright.conformance.sender.record import Attempt
from hookwright.contract import Location, pointer
from hookwright.contract.location import header_value
from hookwright.diagnosis import diagnose
from hookwright.errors import HookwrightError
from hookwright.signing import MAX_TIME_DIGITS, Signer, StaleTimestamp, VerificationError
from hookwright.text import counted

USUAL_WINDOW = 300.0
NOTABLE_SKEW = 30.0
MIN_SEARCHED_SECRET = 12  # a shorter one could be in a payload by chance
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')


@check(
    "delivery",
    "must",
    "Each event arrives whole",
    why="An event that never arrives, or cannot be read, is lost to every receiver.",
    fix="Send each event to the URL given, with a Content-Length that counts bytes. A sender that guards against "
    "private addresses must be told to allow this one.",
)
def delivery(case: Case) -> Verdict:
    record = case.record
    if not record.arrived:
        paths = sorted({f"{stray.method} {stray.url}" for stray in record.strays})[:3]
        other = f" Other requests came: {', '.join(paths)}." if paths else ""
        return Verdict("fail", f"No event arrived in {record.now - record.started:.0f} s.{other}", record.strays)
    faults: list[Finding] = [(f"The body {a.problem}.", [a]) for a in record.attempts if a.problem]
    faults += [
        (f"The event for the scenario {delivery.scenario.name} was triggered and never arrived.", [])
        for delivery in record.deliveries
        if case.timing.lost(delivery) and not delivery.scenario.follows
    ]
    if verdict := found("fail", faults):
        return verdict
    seen = f"{counted(len(record.arrived), 'event')} arrived, in {counted(len(record.attempts), 'attempt')}."
    for delivery in record.deliveries:
        if delivery.asked is not None and not delivery.attempts and not delivery.scenario.follows:
            running = "the trigger was still running." if delivery.returned is None else "none had come yet."
            return Verdict("unobserved", f"{seen} For {delivery.scenario.name}, {delivery.trigger_error or running}")
    return Verdict("pass", seen)


@check(
    "request.form",
    "must",
    "Each request is a POST of JSON in UTF-8",
    why="Receivers route by method, and pick their parser by Content-Type.",
    fix="POST the JSON as UTF-8, with Content-Type: application/json, and keep it within the declared size.",
)
def request_form(case: Case) -> Verdict:
    return found("fail", _each(case, _form_faults)) or _held(case, "was a POST of JSON")


def _form_faults(case: Case, attempt: Attempt) -> Iterator[str]:
    if attempt.method != "POST":
        yield f"The method is {attempt.method}."
    media_type = (header_value(attempt.headers, "Content-Type") or "").partition(";")[0].strip().lower()
    if media_type != "application/json" and not media_type.endswith("+json"):
        yield f"Content-Type is {media_type!r}." if media_type else "There is no Content-Type."
    if attempt.payload is None:
        encoding = header_value(attempt.headers, "Content-Encoding")
        yield f"The body is not JSON: its Content-Encoding is {encoding!r}." if encoding else "The body is not JSON."
    elif (encoding := json.detect_encoding(attempt.body)) != "utf-8":
        yield "The body starts with a byte order mark." if encoding == "utf-8-sig" else f"The body is in {encoding}."
    elif case.profile.compact_json and re.search(rb"\s", _JSON_STRING.sub(b"", attempt.body)):
        yield "The JSON has white space, and the profile says that it is compact."
    if case.profile.max_body and len(attempt.body) > case.profile.max_body:
        yield f"The body has {len(attempt.body):,} bytes; the profile allows {case.profile.max_body:,}."


@check(
    "request.secret",
    "must",
    "The secret itself is never sent",
    why="Whoever sees a request or its log could then forge events.",
    fix="Send only the signature.",
)
def request_secret(case: Case) -> Verdict:
    bare = [secret.removeprefix(case.profile.signature.key.prefix) for secret in case.secrets]
    words = [word for word in bare if len(word) >= MIN_SEARCHED_SECRET]
    if not words:
        return skip("The secret is too short to search for.")
    words += [base64.b64encode(secret.encode()).decode() for secret in case.secrets]

    def leaks(case: Case, attempt: Attempt) -> Iterator[str]:
        for name, value in attempt.headers.items():
            if any(word in value for word in words):
                yield f"The header {name} holds the secret."
        if any(word.encode() in attempt.body for word in words):
            yield "The body holds the secret."

    return found("fail", _each(case, leaks)) or _held(case, "was free of it")


@check(
    "signature",
    "must",
    "Every attempt is signed over its exact bytes",
    why="Receivers verify the bytes that they get. They refuse anything else, and a refusal can be final.",
    fix="Serialise once, then sign and send those same bytes, on the first attempt and on every retry.",
)
def signature(case: Case) -> Verdict:
    signer, scheme = Signer(case.profile, case.secrets), case.profile.signature
    refused: list[tuple[Attempt, VerificationError]] = []
    for attempt in case.attempts:
        try:
            signer.verify(attempt.body, attempt.headers, now=attempt.at)
        except StaleTimestamp:
            pass  # the time has its own checks
        except VerificationError as error:
            refused.append((attempt, error))
    if refused:
        attempt, problem = refused[0]
        causes = diagnose(case.profile, case.secrets, attempt.body, attempt.headers, attempt.at)
        firsts = {delivery.attempts[0] for delivery in case.record.arrived}
        which = "" if any(attempt in firsts for attempt, _ in refused) else ", all of them retries,"
        detail = f"{len(refused)} of {counted(len(case.attempts), 'attempt')}{which} did not verify: {problem}"
        return Verdict("fail", " ".join([detail, *(cause.message for cause in causes)]), [a for a, _ in refused])

    def several(case: Case, attempt: Attempt) -> Iterator[str]:
        if (
            not scheme.multiple
            and len(scheme.at.items(header_value(attempt.headers, scheme.at.header or "") or "")) > 1
        ):
            yield "The header holds several signatures, and the profile lets receivers read only one."

    return found("warn", _each(case, several)) or _held(case, "verified")


def _age(case: Case, attempt: Attempt) -> float | None:
    """How long before it arrived an attempt says it was signed."""
    window = case.profile.timestamp
    text = window.at.read(attempt.headers, attempt.payload) if window else None
    if not (window and text and text.isascii() and text.isdigit() and len(text) <= MAX_TIME_DIGITS):
        return None
    return attempt.at - int(text) / window.per_second


@check(
    "time.current",
    "must",
    "The signed time is the present",
    why="Receivers refuse a time outside their window, to stop replays.",
    fix="Write the Unix time of the attempt, in the profile's unit, and keep the sender's clock in step.",
)
def time_current(case: Case) -> Verdict:
    if not (window := case.profile.timestamp):
        return skip("The profile signs no time.")
    ages = [(attempt, _age(case, attempt)) for attempt in case.attempts]
    faults: list[Finding] = []
    doubts: list[Finding] = []
    for attempt, age in ages:
        if age is None:
            faults.append((f"There is no whole number in {window.at}.", [attempt]))
            continue
        limit = (window.max_age if age > 0 else window.max_ahead) or USUAL_WINDOW
        text = f"The time is {abs(age):,.0f} s {'old' if age > 0 else 'ahead'}; receivers allow {limit:g} s."
        if -age > attempt.at * 100 or age > attempt.at * 0.99:
            text = f"The time is not in {'milli' if window.unit == 'ms' else ''}seconds since 1970."
        if abs(age) > min(limit, NOTABLE_SKEW):
            (faults if abs(age) > limit else doubts).append((text, [attempt]))
    return found("fail", faults[:1]) or found("warn", doubts[:1]) or _held(case, "had a current time")


@check(
    "time.fresh",
    "must",
    "Each retry is signed anew",
    why="A retry that keeps an earlier time grows stale, and is refused just when it is needed.",
    fix="Take the time and compute the signature as each attempt is sent, not when it is queued.",
)
def time_fresh(case: Case) -> Verdict:
    if not (window := case.profile.timestamp):
        return skip("The profile signs no time.")
    # A clock that is steadily wrong ages every attempt alike, so only growth counts.
    allowed = 1 / window.per_second + 0.5 + case.timing.noise
    faults: list[Finding] = []
    doubts: list[Finding] = []
    telling = []
    for step in case.steps:
        first = step.delivery.attempts[0]
        if not step.retry or (old := _age(case, first)) is None or (new := _age(case, step.retry)) is None:
            continue
        if step.retry.at - first.at > allowed:
            telling.append(step.retry)
        if new - old > allowed:
            text = f"Attempt {step.index + 2} carried a time from {new - old:.0f} s before it was sent."
            # One that was signed when it fell due, and then waited for a connection, does not age with the schedule.
            after_failure, delay = case.timing.gap(step) - (new - old), case.timing.delay(step)
            anew = after_failure > (0.5 if delay is None else min(0.5, delay - 1))
            (doubts if anew else faults).append((text, [step.retry, step.attempt]))
    if not telling and case.pairs:
        if sum(case.profile.retry.delays or (allowed * 2,)) < allowed * 2:
            return skip("The declared retries are too close together for their times to differ.")
        return Verdict("unobserved", "No retry came late enough for its time to differ.")
    passed = Verdict("pass", f"{counted(len(telling), 'retry', 'retries')} had a new time.", telling[:1])
    return found("fail", faults) or found("warn", doubts) or (passed if telling else no_retry_seen(case))


@check(
    "fields",
    "must",
    "Declared headers and fields are present, and agree",
    why="Receivers route and de-duplicate by whichever copy they read, often before parsing the body.",
    fix="Write every location that the profile's `event` lists, from the same values, on every attempt.",
)
def fields(case: Case) -> Verdict:
    event = case.profile.event
    if not (event.id or event.type or event.time or event.delivery or event.retry_count):
        return skip("The profile declares no event fields.")
    faults = list(_each(case, _field_faults))
    for step in case.steps:
        for at in event.retry_count:
            count = at.read(step.attempt.headers, step.attempt.payload) or "0"
            if count != str(step.index) and not step.attempt.problem:
                faults.append((f"On attempt {step.index + 1}, {at} must count {step.index}.", [step.attempt]))
    return found("fail", faults) or _held(case, "had them all")


def _field_faults(case: Case, attempt: Attempt) -> Iterator[str]:
    event = case.profile.event
    for name, locations, pattern in (
        ("event id", event.id, event.id_pattern),
        ("type", event.type, None),
        ("subtype", event.subtype, None),
        ("event's time", event.time, None),
        ("delivery id", event.delivery, event.delivery_pattern),
    ):
        values = {at: _read(at, attempt) for at in locations if at.header or attempt.payload is not None}
        present = {at: value for at, value in values.items() if value is not None}
        if present or locations is not event.subtype:  # many types have no subtype
            yield from (f"The {name} is missing from {at}." for at in values if at not in present)
        if len(set(present.values())) > 1 and locations is not event.time:  # a time has many spellings
            yield f"The {name} differs between {' and '.join(map(str, present))}."
        if pattern and not all(re.search(pattern, value) for value in present.values()):
            yield f"The {name} does not match {pattern}."


def _read(at: Location, attempt: Attempt) -> str | None:
    value = at.body and pointer.get(attempt.payload, at.body)
    return str(value) if isinstance(value, float) else at.read(attempt.headers, attempt.payload)


@check(
    "payload",
    "must",
    "Each payload is valid against the schema",
    why="Receivers and generated classes rely on what the schema promises.",
    fix="Validate each payload before it is queued, or mend the schema. `hookwright validate` shows every fault.",
)
def payload(case: Case) -> Verdict:
    contract = case.contract
    if not contract.events:
        return skip("There is no schema; pass one with -s.")
    distinct = {(a.body, contract.name_of(a.payload, a.headers)): a for a in case.attempts}
    faults: list[Finding] = []
    for (_, name), attempt in distinct.items():
        if attempt.payload is None:
            faults.append(("The body is not JSON.", [attempt]))
        elif name and not contract.find(name):
            faults.append((f"The schema has no event {name!r}.", [attempt]))
        else:
            try:
                problems = [str(fault) for fault in contract.validate(attempt.payload, name)]
            except (HookwrightError, ValueError) as error:
                problems = [f"The payload could not be validated: {error}"]
            faults += [(f"{problem.rstrip('.')}.", [attempt]) for problem in problems]
    names = ", ".join(sorted({str(name) for _, name in distinct if name}))
    detail = f"{counted(len(distinct), 'payload')} held" + (f", of the types sent: {names}." if names else ".")
    return found("fail", faults) or Verdict("pass", detail, case.attempts[:1])


def _each(case: Case, faults: Callable[[Case, Attempt], Iterator[str]]) -> Iterator[Finding]:
    return ((text, [attempt]) for attempt in case.attempts for text in faults(case, attempt))


def _held(case: Case, what: str) -> Verdict:
    count = len(case.attempts)
    return Verdict(
        "pass", f"{f'Each of {count} attempts' if count > 1 else 'The one attempt'} {what}.", case.attempts[:1]
    )
