"""The gate: the generated workflow that verifies a request, claims its event, runs the handler and answers."""

import json
import re

from hookwright.contract import Contract
from hookwright.text import shorten
from hookwright_generators.javascript import Script
from hookwright_generators.n8n.canvas import (
    GREY,
    YELLOW,
    Canvas,
    Json,
    Node,
    code,
    expression,
    fields,
    holds,
    question,
    render,
    short_title,
    stable_uuid,
    start,
    switch,
)
from hookwright_generators.n8n.claims import KEEP_SECONDS, LEASE_SECONDS, Claims
from hookwright_generators.n8n.credential import PLACEHOLDER, key_expression

WEBHOOK, SETTINGS, VERIFY, RUN_HANDLER = "Webhook", "Settings", "Verify signature", "Run handler"
RETRY_AFTER_SECONDS = 10

# An error leaves by the ordinary output, where each later step lets through only what it recognises as success.
_CARRY_ON = {"onError": "continueRegularOutput", "alwaysOutputData": True}
_NEVER_SAVED = {
    "saveDataSuccessExecution": "none",
    "saveDataErrorExecution": "none",
    "saveManualExecutions": False,
    "saveExecutionProgress": False,
}


def build_gate(contract: Contract, script: Script, handler: Json, credential_id: str = PLACEHOLDER) -> Json:
    title = short_title(contract.title)
    canvas = Canvas(f"{contract.name}/gate", f"{title} gate")
    claims = Claims(shorten(contract.name))
    decoder = key_expression(contract.require_profile().signature.key)
    note = render("gate.md", title=title, handler=handler["name"], decoder=decoder)
    canvas.note("Set-up", note, (-2.4, -1.3), (2, 7.9), YELLOW)

    answer, *_ = canvas.line(
        [
            _respond("Answer", expression("$json.status ?? 500"), expression("$json.message ?? 'The gate failed.'")),
            question("Was it a 500?", "($json.status ?? 500) === 500", "filter"),
            Node("Fail this run", "stopAndError", {"errorMessage": expression("$json.error ?? $json.message")}),
        ],
        8.3,
        -0.6,
    )
    verified = _draw_verifying(canvas, contract, script, credential_id, answer)
    turn = _draw_claiming(canvas, claims, verified, answer)
    _draw_handling(canvas, claims, handler, turn, answer)
    return canvas.workflow()


def _draw_verifying(canvas: Canvas, contract: Contract, script: Script, credential_id: str, answer: str) -> str:
    profile = contract.require_profile()
    canvas.note("Verify", "### 1. Verify\nSignature, freshness and schema.", (-0.3, -1.3), (8.2, 2.4), GREY)
    webhook = Node(
        WEBHOOK,
        "webhook",
        {"httpMethod": "POST", "path": contract.name, "responseMode": "responseNode", "options": {"rawBody": True}},
        {"webhookId": stable_uuid(f"{contract.name}/webhook")},
    )
    settings = fields(
        SETTINGS, {"credentialId": credential_id}, includeOtherFields=True, options={"stripBinary": False}
    )
    read_request = _step("Read request", "read_request.js", script.source("signed", "freshness"))
    *_, refuse = canvas.line([webhook, settings, read_request, question("Refuse now?", "!$json.signatures")], 0, 0)

    read_event = _step(
        "Read event",
        "read_event.js",
        script.source("event", "validate"),
        signature_header=(profile.signature.at.header or "").lower(),
        encoded_key=profile.signature.key.decode != "text",
        keep_ms=round(max(KEEP_SECONDS, profile.retry.seconds) * 1000),
        keep_hash_ms=round(max(LEASE_SECONDS, profile.retry.seconds) * 1000),
    )
    verify = Node(VERIFY, "executeWorkflow", _inline(_verifier(contract, script)), _CARRY_ON)
    first, _, last = canvas.line([verify, read_event, question("No event?", "!$json.event")], 4, 0.1)
    canvas.wire(refuse, answer)
    canvas.wire(refuse, first, 1)
    canvas.wire(last, answer)
    return last


def _verifier(contract: Contract, script: Script) -> Json:
    """A workflow inside a node, whose runs are never saved: a stored HMAC is a valid signature for a forged body.

    The gate's own settings could not promise that, since the editor drops them on import.
    """
    scheme = contract.require_profile().signature
    canvas = Canvas(f"{contract.name}/verifier", VERIFY)
    begin = canvas.add(start("Start"), 0, 0)
    canvas.wire(begin, canvas.add(Node("Hash", "crypto", _digest("hash", "sha256", "body", "hex")), 1, 0))
    mac = Node(
        "HMAC",
        "crypto",
        _digest("hmac", scheme.hash_name, "signed", "hex" if scheme.encoding == "hex" else "base64"),
        {"credentials": {"crypto": {"id": PLACEHOLDER, "name": "Webhook secret"}}},
    )
    compare = code("Compare", render("compare.js", shared=script.source("compare")))
    canvas.wire(begin, canvas.line([mac, compare], 1, 1)[0])
    return {key: value for key, value in canvas.workflow(**_NEVER_SAVED).items() if key not in ("id", "active")}


def _digest(action: str, hash_name: str, source: str, encoding: str) -> Json:
    return {
        "action": action,
        "type": hash_name.upper(),
        "binaryData": True,
        "binaryPropertyName": source,
        "dataPropertyName": action,
        "encoding": encoding,
    }


def _inline(workflow: Json) -> Json:
    # Indented JSON holds no "}}", which would end an expression; and n8n halves a doubled backslash.
    text = re.sub(r"\\\\", r"\\u005c", json.dumps(workflow, indent=1))
    return {"source": "parameter", "workflowJson": "=" + text.replace(PLACEHOLDER, "{{ $json.credentialId }}")}


def _draw_claiming(canvas: Canvas, claims: Claims, verified: str, answer: str) -> str:
    content = (
        "### 2. Claim\nOf all the copies of an event, one goes on. The rest are told that it is done, or to retry."
    )
    canvas.note("Claim", content, (-0.3, 1.2), (8.2, 3.2), GREY)
    weigh = _step("Weigh claims", "weigh_claims.js", "", lease_ms=LEASE_SECONDS * 1000, table=claims.table)
    steps = [claims.open(), claims.prune(), claims.insert(), claims.read(), weigh]
    first, *_, read, weighed = canvas.line(steps, 0, 2.6)
    canvas.wire(verified, first, 1)

    outcomes = {"broken": [holds("!$json.turn && !$json.id")]}
    outcomes |= {name: [holds(f"$json.turn === '{name}'")] for name in ("done", "busy", "wait")}
    turn = canvas.add(switch("Whose turn?", outcomes, "ours"), 4.9, 2.3)
    canvas.wire(weighed, turn)
    canvas.wire(turn, answer)
    withdraw = canvas.add(claims.remove("Withdraw claim"), 7.1, 2)
    duplicate = _respond("Answer duplicate", 200, "A duplicate: this event has been handled.")
    busy = _respond("Answer 503", 503, "This event is being handled. Retry later.", RETRY_AFTER_SECONDS)
    for output, node in enumerate((duplicate, busy), 1):
        canvas.wire(turn, canvas.add(node, 6.1, 0.5 + output), output)
        canvas.wire(node.name, withdraw)
    pause = canvas.add(Node("Pause", "wait", {"amount": 0.1}, {"webhookId": stable_uuid(canvas.id)}), 6.1, 3.4)
    canvas.wire(turn, pause, 3)
    canvas.wire(pause, read)
    return turn


def _draw_handling(canvas: Canvas, claims: Claims, handler: Json, turn: str, answer: str) -> None:
    content = (
        "### 3. Handle\nThe sender gets 200 only when your steps have finished. If they fail, its retry runs them."
    )
    canvas.note("Handle", content, (-0.3, 4.5), (8.2, 2.1), GREY)
    target = {"__rl": True, "mode": "list", "value": handler["id"], "cachedResultName": handler["name"]}
    run = Node(RUN_HANDLER, "executeWorkflow", {"workflowId": target, "options": {}}, _CARRY_ON)
    failed = question("Did it fail?", "Object.keys($json).join() === 'error'")
    failed.settings["executeOnce"] = True
    first, last = canvas.line([run, failed], 3, 5.2)
    canvas.wire(turn, first, 4)

    explain = fields("Explain failure", {"message": expression(render("explain.js").strip())})
    release, explained = canvas.line([claims.remove("Release claim"), explain], 5.3, 4.7)
    canvas.wire(last, release)
    canvas.wire(explained, answer)
    canvas.wire(last, canvas.line([claims.finish(), _respond("Answer 200", 200, "Handled.")], 5.3, 5.7)[0], 1)


def _step(name: str, template: str, shared: str, **values: object) -> Node:
    node = code(name, render(template, shared=shared, **values))
    node.settings.update(_CARRY_ON)
    return node


def _respond(name: str, status: int | str, text: str, retry_after: int | None = None) -> Node:
    headers = [{"name": "Content-Type", "value": "text/plain; charset=utf-8"}]
    if retry_after:
        headers.append({"name": "Retry-After", "value": str(retry_after)})
    options = {"responseCode": status, "responseHeaders": {"entries": headers}}
    return Node(name, "respondToWebhook", {"respondWith": "text", "responseBody": text, "options": options})
