"""n8n: a gate that can be replaced at any time, and a handler that belongs to the user."""

import json

from hookwright.contract import Contract
from hookwright_generators import Options, Output, Starter
from hookwright_generators.javascript import Script
from hookwright_generators.n8n.canvas import Json, render
from hookwright_generators.n8n.credential import key_expression
from hookwright_generators.n8n.gate import build_gate
from hookwright_generators.n8n.handler import build_handler

# n8n stores a copy of the gate with each execution.
LARGE_GATE_BYTES = 200_000


def generate(contract: Contract, options: Options) -> Output:
    decoder = key_expression(contract.require_profile().signature.key)
    script = Script(contract, options)
    handler = build_handler(contract, options)
    gate = _text(build_gate(contract, script, handler))
    files = {"workflow.json": gate, "handler.json": Starter(_text(handler))}
    if decoder:
        files["hmac-secret-expression.txt"] = decoder
    warnings = script.warnings
    if len(gate) > LARGE_GATE_BYTES:
        warnings.append(
            f"the gate is {len(gate) // 1000:,} KB, and n8n stores a copy with each execution. "
            "Name the events that you need with --event to make it smaller and quicker."
        )
    return Output(files, render("next_steps.txt", decoder=decoder).rstrip(), warnings)


def _text(workflow: Json) -> str:
    return json.dumps(workflow, indent=2, ensure_ascii=False) + "\n"
