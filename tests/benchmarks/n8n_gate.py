"""What the generated gate costs in real n8n, beside a webhook that checks nothing."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hookwright.contract import load_contract
from hookwright.samples import fresh_message
from hookwright_generators.n8n.canvas import Canvas, Node
from tests.platforms.n8n.harness import N8n, post

SECRET = "a-secret-for-benchmarks"
CASES = [("1 KB", 1_000, 1), ("1 KB", 1_000, 10), ("100 KB", 100_000, 1), ("1 MB", 1_000_000, 1)]
SECONDS = 6


def bare_webhook():
    canvas = Canvas("bare", "Bare")
    parameters = {"httpMethod": "POST", "path": "bare", "responseMode": "responseNode"}
    answer = Node("Answer", "respondToWebhook", {"respondWith": "text", "responseBody": "Handled."})
    canvas.line([Node("Webhook", "webhook", parameters), answer], 0, 0)
    return canvas.workflow()


def rate(url, contract, size, clients):
    began = time.perf_counter()

    def client(_):
        sent = 0
        while time.perf_counter() - began < SECONDS:
            message = fresh_message(contract)
            message.payload["padding"] = "x" * size
            assert post(url, contract, SECRET, message).text == "Handled."
            sent += 1
        return sent

    with ThreadPoolExecutor(clients) as pool:
        return sum(pool.map(client, range(clients))) / (time.perf_counter() - began)


def main():
    contract = load_contract("nameocean")
    with tempfile.TemporaryDirectory() as folder:
        n8n = N8n(Path(folder))
        try:
            n8n.start()
            n8n.publish(bare_webhook())
            gate = n8n.install(contract, SECRET)
            rate(gate, contract, 0, 1)  # warms n8n up
            print("| Body | Clients | Bare webhook, events/s | Gate and handler, events/s | Ratio |")
            print("|---|---:|---:|---:|---:|")
            for label, size, clients in CASES:
                bare, ours = (rate(url, contract, size, clients) for url in (f"{n8n.url}/webhook/bare", gate))
                print(f"| {label} | {clients} | {bare:.1f} | {ours:.1f} | {ours / bare:.2f} |")
        finally:
            n8n.kill()


if __name__ == "__main__":
    main()
