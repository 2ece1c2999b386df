"""The connection, and subscribing through a management API."""

import json

import pytest
from pytest_httpserver import HTTPServer

from hookwright.contract import load_contract
from tests.platforms.zapier.harness import SECRET, Thrown, Zapier
from tests.support import free_port

PATH, KEY, TARGET = "/api/v1/webhooks", "key_12345678", "https://hooks.example.com/1"
BEARER = {"Authorization": f"Bearer {KEY}"}


@pytest.fixture
def api():
    with HTTPServer("127.0.0.1") as server:
        server.auth = {"api_key": KEY, "base_url": f"http://127.0.0.1:{server.port}/"}
        yield server


def subscribe(zapier, api, trigger="ssl_issued", **bundle):
    return zapier.operation(trigger, "performSubscribe", authData=api.auth, targetUrl=TARGET, **bundle)


def test_a_subscription_from_start_to_end(nameocean, api):
    asked = {"url": TARGET, "events": ["ssl.issued"]}
    api.expect_ordered_request(PATH, "GET", headers=BEARER).respond_with_json([])
    api.expect_ordered_request(PATH, "POST", headers=BEARER, json=asked).respond_with_json({"id": 7, "secret": SECRET})
    api.expect_ordered_request(f"{PATH}/7", "DELETE", headers=BEARER).respond_with_data("", 204)

    nameocean.call("authentication.test", authData=api.auth)
    bundle = {"authData": api.auth, "subscribeData": subscribe(nameocean, api)}
    assert len(nameocean.perform("ssl_issued", *nameocean.signed("ssl.issued"), **bundle)) == 1
    with pytest.raises(Thrown, match="does not match"):
        nameocean.perform("ssl_issued", *nameocean.signed("ssl.issued", secret=KEY), **bundle)
    nameocean.operation("ssl_issued", "performUnsubscribe", **bundle)
    assert [response.status_code for _, response in api.log] == [200, 200, 204]


@pytest.mark.parametrize(("chosen", "asked"), [([], ["*"]), (["dns.*", " ssl.issued", ""], ["dns.*", "ssl.issued"])])
def test_the_last_trigger_subscribes_to_what_is_chosen(nameocean, api, chosen, asked):
    api.expect_request(PATH, "POST").respond_with_json({"id": "a", "secret": SECRET}, 201)
    subscribe(nameocean, api, "other_event", inputData={"events": chosen})
    assert api.log[0][0].json["events"] == asked


def test_an_answer_with_no_secret_leaves_no_webhook(nameocean, api):
    api.expect_request(PATH, "POST").respond_with_json({"id": "a"})
    api.expect_request(f"{PATH}/a", "DELETE").respond_with_data("", 204)
    with pytest.raises(Thrown, match="lacks the webhook's id or secret"):
        subscribe(nameocean, api)
    assert [request.method for request, _ in api.log] == ["POST", "DELETE"]


def test_a_webhook_that_is_gone_counts_as_unsubscribed(nameocean, api):
    api.expect_request(f"{PATH}/1", "DELETE").respond_with_json({}, 404)
    assert nameocean.operation("ssl_issued", "performUnsubscribe", authData=api.auth, **nameocean.holding()) == {}


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (401, "{}", "Check the API key"),
        (422, "too many", "422. too many"),
        (200, "<html>", "not JSON"),
        (307, "", "307"),
    ],
)
def test_the_connection_says_what_is_wrong(nameocean, api, status, body, message):
    api.expect_request(PATH).respond_with_data(body, status, {"Location": "/elsewhere"})
    with pytest.raises(Thrown, match=message):
        nameocean.call("authentication.test", authData=api.auth)
    assert len(api.log) == 1


@pytest.mark.parametrize("form", ["127.0.0.1:{}", "ftp://127.0.0.1:{}", "http://127.0.0.2:{}"])
def test_the_key_travels_only_over_https_or_to_this_machine(nameocean, form):
    with HTTPServer("127.0.0.2" if ".2:" in form else "127.0.0.1") as server:
        with pytest.raises(Thrown, match="must start with https"):
            nameocean.call("authentication.test", authData={"api_key": KEY, "base_url": form.format(server.port)})
        assert server.log == []


def test_a_failed_call_does_not_show_the_secret(nameocean):
    auth = {"api_key": KEY, "base_url": f"http://127.0.0.1:{free_port()}"}
    with pytest.raises(Thrown, match="ECONNREFUSED") as caught:
        nameocean.operation("ssl_issued", "performUnsubscribe", authData=auth, **nameocean.holding())
    assert SECRET not in caught.value.message


def test_the_address_is_asked_for_only_where_the_profile_has_none(tmp_path, nameocean, api):
    profile = {"extends": "nameocean", "management": {"base_url": api.auth["base_url"]}}
    (tmp_path / "profile.json").write_text(json.dumps(profile))
    api.expect_request(PATH, headers=BEARER).respond_with_json([])
    with Zapier(tmp_path, load_contract(profile=tmp_path / "profile.json")) as zapier:
        assert zapier.call("authentication.test", authData={"api_key": KEY}) == {}
        for each, keys in ((zapier, ["api_key"]), (nameocean, ["api_key", "base_url"])):
            assert [field["key"] for field in each.definition["authentication"]["fields"]] == keys


def test_a_static_connection_tests_the_form_of_its_secret(tmp_path):
    with Zapier(tmp_path, load_contract(profile="svix")) as zapier:
        for secret in (SECRET, "9f" * 16):  # the README's stand-in
            assert zapier.call("authentication.test", authData={"secret": secret}) == {}
        with pytest.raises(Thrown, match="must be base64"):
            zapier.call("authentication.test", authData={"secret": "whsec_!"})
