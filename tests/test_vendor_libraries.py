"""Ours signs and the vendor's own library verifies, and the reverse where the library can sign.

GitHub publishes no Python library, and Shopify's cannot sign; the known-answer vectors cover both.
"""

import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from hookwright import Signer, load_profile
from hookwright.outgoing import new_secret

TEXT = '{"id": "evt_1", "note": "café 🚀"}'
BODY = TEXT.encode()


def ours(name):
    secret = new_secret(load_profile(name))
    signer = Signer(load_profile(name), secret)
    return signer, secret, signer.sign(BODY, event_id="msg_1")


@pytest.mark.parametrize(("name", "prefix"), [("standard-webhooks", "webhook"), ("svix", "svix")])
def test_standard_webhooks_and_svix(name, prefix):
    from standardwebhooks import Webhook
    from svix.webhooks import Webhook as SvixWebhook

    signer, secret, headers = ours(name)
    theirs, now = (SvixWebhook if name == "svix" else Webhook)(secret), datetime.now(UTC)
    theirs.verify(BODY, headers)
    with pytest.raises(Exception, match="No matching signature"):
        theirs.verify(BODY + b" ", headers)
    values = {"id": "msg_2", "timestamp": str(int(now.timestamp())), "signature": theirs.sign("msg_2", now, TEXT)}
    signer.verify(BODY, {f"{prefix}-{key}": value for key, value in values.items()})


def test_stripe():
    from stripe import WebhookSignature

    signer, secret, headers = ours("stripe")
    assert WebhookSignature.verify_header(BODY, headers["Stripe-Signature"], secret, 300)
    signer.verify(BODY, {"Stripe-Signature": WebhookSignature.generate_signature_header(TEXT, secret)})


def test_slack():
    from slack_sdk.signature import SignatureVerifier

    signer, secret, headers = ours("slack")
    theirs, now = SignatureVerifier(secret), str(int(time.time()))
    assert theirs.is_valid_request(BODY, headers)
    signed = theirs.generate_signature(timestamp=now, body=BODY)
    signer.verify(BODY, {"X-Slack-Request-Timestamp": now, "X-Slack-Signature": signed})


def test_paddle():
    from paddle_billing.Notifications import PaddleSignature, Secret, Verifier

    signer, secret, headers = ours("paddle")
    assert Verifier().verify(SimpleNamespace(headers=headers, body=BODY), Secret(secret))
    now = int(time.time())
    signed = PaddleSignature.calculate_hmac(secret, f"{now}:{TEXT}".encode()).hexdigest()
    signer.verify(BODY, {"Paddle-Signature": f"ts={now};h1={signed}"})


def test_shopify():
    from shopify_app import ShopifyApp

    _, secret, headers = ours("shopify")
    request = {"method": "POST", "headers": headers | {"X-Shopify-Shop-Domain": "example.myshopify.com"}, "body": TEXT}
    assert ShopifyApp("id", secret).verify_webhook_req(request).ok
    assert not ShopifyApp("id", "other").verify_webhook_req(request).ok
