"""Secrets, settings and `hookwright deploy node-red`."""

import json

import pytest
import requests

from hookwright.contract import load_contract
from tests.platforms.node_red.events import SECRET, Event
from tests.platforms.node_red.harness import NodeRed, flows, named

STRIPE = load_contract(profile="stripe")


def receiver_in(nodes):
    return next(node for node in nodes if node["type"].startswith("subflow:"))


def statuses(red, contract, *secrets):
    return [Event(contract, secret=secret).send(red.webhook(contract)).status_code for secret in secrets]


def test_a_missing_or_unusable_secret_is_explained(tmp_path, nameocean):
    svix = load_contract(profile="svix")
    with NodeRed(tmp_path, flows(nameocean) + flows(svix), env={"HOOKWRIGHT_SECRET_SVIX": "not base64!"}) as red:
        for contract, cause in ((nameocean, "is empty"), (svix, "must be base64")):
            answer = requests.post(red.webhook(contract), timeout=60)
            assert answer.status_code == 500
            assert cause in answer.text and "fill in Secret" in answer.text
        assert "not base64!" not in red.log


def test_a_credential_beats_the_contracts_variable_which_beats_the_shared_one(tmp_path, nameocean):
    nodes = flows(nameocean) + flows(STRIPE)
    with NodeRed(tmp_path, nodes, secret="shared", env={"HOOKWRIGHT_SECRET_NAMEOCEAN": "own"}) as red:
        assert statuses(red, nameocean, "own", "shared") == [200, 401]
        assert statuses(red, STRIPE, "own", "shared") == [401, 200]
        secrets = {"SIGNING_SECRET": "${HOOKWRIGHT_SECRET}", "PREVIOUS_SIGNING_SECRET": "older"}
        receiver_in(nodes).update(env=[{"name": name, "type": "cred"} for name in secrets], credentials=secrets)
        red.replace(nodes)
        assert statuses(red, nameocean, *secrets.values(), "own", "shared") == [200, 200, 401, 401]


def test_without_modules_the_flow_says_so_instead_of_hanging(tmp_path, nameocean, cli):
    with NodeRed(tmp_path / "red", flows(nameocean), secret=SECRET, settings={"functionExternalModules": False}) as red:
        answer = Event(nameocean).send(red.webhook(nameocean), timeout=30)
        assert answer.status_code == 500 and "functionExternalModules" in answer.text
        result = cli("deploy", "node-red", red.url, "-s", "nameocean", secret=SECRET)
        assert result.exit_code == 2 and "functionExternalModules" in result.stderr


@pytest.mark.parametrize("version", [4, 5])
def test_deploying_again_replaces_only_our_part(tmp_path, nameocean, downstream, cli, version):
    other_flow = [{"id": "tab1", "type": "tab", "label": "Mine"}, {"id": "note1", "type": "comment", "z": "tab1"}]
    with NodeRed(tmp_path / "red", other_flow, version=version) as red:
        deploy = ("deploy", "node-red", red.url, "-s", "nameocean")
        result = cli(*deploy, "--event", "dns.*", secret="first-secret")
        assert (result.exit_code, result.stdout) == (0, red.webhook(nameocean) + "\n")
        assert cli("deploy", "node-red", red.url, "--profile", "stripe", secret=SECRET).exit_code == 0
        earlier = Event(nameocean, secret="first-secret")
        assert earlier.send(red.webhook(nameocean)).text == "Handled."

        nodes = red.deployed()
        step = next(node for node in nodes if node["type"] == "change" and node["name"] == "other")
        step.update(type="function", func="node.log('my step'); return msg;", outputs=1)
        receiver = next(node for node in nodes if node["z" if "z" in node else "id"] == step["z"] and "env" in node)
        receiver["env"].append({"name": "PREVIOUS_SIGNING_SECRET", "type": "cred"})
        receiver["credentials"] = {"SIGNING_SECRET": "__PWRD__", "PREVIOUS_SIGNING_SECRET": "older-secret"}
        red.replace(nodes)

        assert cli(*deploy, "--forward", downstream.url, secret=SECRET).exit_code == 0
        after = red.deployed()
        assert all(node in after for node in [*other_flow, step])
        assert len([node for node in after if node["type"] == "http in"]) == 2
        switch = next(node for node in after if node["type"] == "switch" and node["z"] == step["z"])
        assert {rule.get("v") for rule in switch["rules"]} == {None, *(event.name for event in nameocean.events)}
        assert Event(nameocean, body=earlier.body).send(red.webhook(nameocean)).text == "Already handled."
        event = Event(nameocean, "webhook.test")
        assert event.send(red.webhook(nameocean)).status_code == 200
        assert downstream.finished[event.id] == 1 and "my step" in red.log

        red.kill()
        red.start()
        assert statuses(red, nameocean, SECRET, "older-secret", "first-secret") == [200, 200, 401]
        assert statuses(red, STRIPE, SECRET) == [200]
        stored = [path.read_text() for path in red.folder.glob("*flows*")] + [json.dumps(red.deployed()), red.log]
        assert not any(SECRET in text for text in stored)


def test_deploying_again_without_forward_goes_on_forwarding_until_the_node_is_deleted(tmp_path, downstream, cli):
    with NodeRed(tmp_path / "red") as red:

        def is_forwarded(*options):
            assert cli("deploy", "node-red", red.url, "--profile", "stripe", *options, secret=SECRET).exit_code == 0
            event = Event(STRIPE)
            assert event.send(red.webhook(STRIPE)).text == "Handled."
            return downstream.finished[event.id] == 1

        assert is_forwarded("--forward", downstream.url + "?a={{b}}")
        assert is_forwarded()
        red.replace([node for node in red.deployed() if node.get("name") != "Prepare to forward"])
        assert not is_forwarded()


def test_deploying_with_a_login_and_other_roots(tmp_path, nameocean, cli):
    login = {"type": "credentials", "users": []}
    settings = {"httpAdminRoot": "/admin", "httpNodeRoot": "/api", "adminAuth": login}
    red = NodeRed(tmp_path / "red", settings={key: settings[key] for key in ("httpAdminRoot", "httpNodeRoot")})
    with (red.folder / "settings.js").open("a") as file:
        file.write(f"\nmodule.exports.adminAuth = {json.dumps(login)};\n")
        file.write("module.exports.adminAuth.users = async (username) => ({ username, permissions: '*' });\n")
        file.write("module.exports.adminAuth.authenticate = async (username) => ({ username, permissions: '*' });\n")
    with red:
        deploy = ("deploy", "node-red", red.url + "/admin/", "-s", "nameocean")
        refused = cli(*deploy, secret=SECRET)
        assert refused.exit_code == 2 and "NODE_RED_TOKEN" in refused.stderr

        form = {"client_id": "node-red-admin", "grant_type": "password", "scope": "*", "username": "a", "password": "b"}
        token = requests.post(red.url + "/admin/auth/token", data=form, timeout=60).json()["access_token"]
        url = cli(*deploy, secret=SECRET, env={"NODE_RED_TOKEN": token}).stdout.strip()
        assert url == red.url + "/api/webhooks/nameocean"
        assert Event(nameocean).send(url).status_code == 200


def test_a_full_deploy_mends_the_route_that_a_deleted_copy_takes_with_it(tmp_path, nameocean):
    nodes = flows(nameocean)
    with NodeRed(tmp_path, [*nodes, named(nodes, "POST /webhooks/nameocean") | {"id": "copy"}], secret=SECRET) as red:
        requests.post(f"{red.url}/flows", json=nodes, headers={"Node-RED-Deployment-Type": "nodes"}, timeout=60)
        assert statuses(red, nameocean, SECRET) in ([404], [500])
        red.replace(nodes)
        assert statuses(red, nameocean, SECRET) == [200]


def test_one_event_sent_to_two_paths_runs_twice(tmp_path, nameocean):
    nodes = flows(nameocean)
    nodes.append(named(nodes, "POST /webhooks/nameocean") | {"id": "second", "url": "/second"})
    with NodeRed(tmp_path, nodes, secret=SECRET) as red:
        event = Event(nameocean)
        assert [event.send(url).text for url in (red.webhook(nameocean), red.url + "/second")] == ["Handled."] * 2
