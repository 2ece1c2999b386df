"""The generated Zapier integration, on Zapier's own packages, against `hookwright serve`."""

import pytest
import requests

from hookwright.contract import load_contract
from tests.dispatch.support import LOOPBACK, Receiver, zone
from tests.panel.support import TOKEN, bearer, serve_command
from tests.platforms.zapier.harness import Thrown, Zapier
from tests.support import wait_until

TRIGGER = "dns_zone_created"


def test_it_subscribes_takes_a_real_delivery_and_unsubscribes(tmp_path):
    settings = {"HOOKWRIGHT_API_TOKEN": TOKEN, "HOOKWRIGHT_ALLOW_NETWORKS": LOOPBACK}
    with (
        serve_command(tmp_path, "-s", "nameocean", "--db", "outbox.db", **settings) as server,
        Zapier(tmp_path, load_contract("nameocean")) as zapier,
        Receiver() as catch,
    ):

        def operator(method, path, body=None):
            return requests.request(method, f"{server.url}/api/v1{path}", json=body, headers=bearer(TOKEN)).json()

        auth = {"api_key": operator("POST", "/keys", {"owner": "acme"})["key"], "base_url": server.url}
        zapier.call("authentication.test", authData=auth)
        with pytest.raises(Thrown):
            zapier.call("authentication.test", authData=auth | {"api_key": "wrong"})

        hook = zapier.operation(TRIGGER, "performSubscribe", authData=auth, targetUrl=f"{catch.url}/zap")
        (endpoint,) = operator("GET", "/webhooks?owner=acme")["data"]
        assert (endpoint["url"], endpoint["events"]) == (f"{catch.url}/zap", ["dns.zone.created"])

        published = operator("POST", "/events?owner=acme", zone())
        (request,) = wait_until(lambda: catch.requests)
        (event,) = zapier.perform(TRIGGER, request.headers, request.body, authData=auth, subscribeData=hook)
        assert event["id"] == published["id"]

        zapier.operation(TRIGGER, "performUnsubscribe", authData=auth, subscribeData=hook)
        assert operator("GET", "/webhooks?owner=acme")["data"] == []
