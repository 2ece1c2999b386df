"""Verifying a signed body through the public API, beside the vendors' own libraries."""

import base64
import json
import time
import timeit

import standardwebhooks
import stripe

from hookwright import Signer, load_profile

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()
USUAL_HEADERS = {"host": "example.com", "content-type": "application/json", "user-agent": "sender", "accept": "*/*"}


def calls(size):
    body = json.dumps({"id": "evt_1", "type": "invoice.paid", "note": "x" * (size - 52)}).encode()
    ours = {name: Signer(load_profile(name), SECRET) for name in ("standard-webhooks", "stripe")}
    standard = USUAL_HEADERS | ours["standard-webhooks"].sign(body, event_id="evt_1")
    striped = USUAL_HEADERS | ours["stripe"].sign(body)
    theirs = standardwebhooks.Webhook(SECRET)
    return {
        "ours, Standard Webhooks": lambda: ours["standard-webhooks"].verify(body, standard),
        "ours, Stripe": lambda: ours["stripe"].verify(body, striped),
        "standardwebhooks": lambda: theirs.verify(body, standard, json_parse=False),
        "stripe": lambda: stripe.WebhookSignature.verify_header(body, striped["Stripe-Signature"], SECRET, 300),
    }


def microseconds(rivals, number):
    """The least CPU time of 25 interleaved rounds."""
    rounds = [
        {name: timeit.timeit(call, timer=time.process_time, number=number) for name, call in rivals.items()}
        for _ in range(25)
    ]
    return {name: min(times[name] for times in rounds) / number * 1e6 for name in rivals}


def main():
    print("| Body | Verifier | CPU µs | Rate against the quicker peer |\n|---|---|---|---|")
    for size, number in ((1024, 3000), (100 * 1024, 200)):
        times = microseconds(calls(size), number)
        best = min(times["standardwebhooks"], times["stripe"])
        for name, taken in times.items():
            print(f"| {size // 1024} KB | {name} | {taken:.2f} | {best / taken:.2f}x |")


if __name__ == "__main__":
    main()
