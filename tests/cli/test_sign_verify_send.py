import json
from pathlib import Path

import pytest

from hookwright import Signer, load_contract, load_profile
from hookwright.contract import shipped
from hookwright.recording import Recorded
from tests.receiver.harness import SECRET, signed
from tests.support import free_port


@pytest.mark.parametrize("profile", shipped.profile_files())
def test_what_sign_prints_verify_accepts(cli, profile):
    Path("body").write_bytes(b'\xef\xbb\xbf{"a": 1}\r\n')
    lines = cli("sign", "body", "--profile", profile, "--now", 1000, secret=SECRET).output.splitlines()
    command = ("verify", "body", "--profile", profile, "--now", 1000, *(f"-H{line}" for line in lines))
    assert cli(*command, secret=SECRET).exit_code == 0
    Path("body").write_bytes(b'\xef\xbb\xbf{"a": 1}\r\n\n')
    result = cli(*command, secret=SECRET)
    assert (result.exit_code, "newline was added" in result.output) == (1, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_secret_file_as_people_save_it(cli, encoding):
    Path("secret").write_text(f"\r\n{SECRET}\r\n\r\n", encoding)
    command = ("sign", "-", "--profile", "github")
    assert cli(*command, "--secret-file", "secret", input="x").output == cli(*command, secret=SECRET, input="x").output


@pytest.mark.parametrize("profile", shipped.profile_files())
def test_send_signs_a_sample_for_every_profile(cli, httpserver, profile):
    httpserver.expect_request("/").respond_with_data("ok")
    assert cli("send", httpserver.url_for("/"), "--profile", profile, "--event", "a.b", secret=SECRET).exit_code == 0
    [(request, _)] = httpserver.log
    Signer(load_profile(profile), SECRET).verify(request.data, request.headers)
    assert load_contract(profile=profile).name_of(request.json, request.headers) == "a.b"


def test_send_keeps_a_payloads_id_unless_asked(cli, httpserver):
    httpserver.expect_request("/").respond_with_data("no", 400)
    text = '{"event_id": "one",\n "type": "test"}'
    Path("event.json").write_text(text, "utf-16")
    for more in ([], ["--new-id"]):
        command = ("send", httpserver.url_for("/"), "-s", "tgwitness", "--payload", "event.json", *more)
        assert cli(*command, secret=SECRET).exit_code == 1
    kept, renewed = (request for request, _ in httpserver.log)
    assert (kept.data.decode(), kept.headers["X-TgWitness-Event-ID"]) == (text, "one")
    assert json.loads(renewed.data)["event_id"] == renewed.headers["X-TgWitness-Event-ID"] != "one"


def test_send_does_not_sign_the_forgeries_in_a_recording(cli, httpserver):
    httpserver.expect_request("/").respond_with_data("ok")
    body, headers = signed(load_contract("nameocean"))
    Path("traffic.jsonl").write_text(
        Recorded(headers, b'{"id": "forged"}').to_line() + Recorded(headers, body).to_line()
    )
    command = ("send", httpserver.url_for("/"), "-s", "nameocean", "--payload", "traffic.jsonl")
    assert "Left out 1 request" in cli(*command, secret=SECRET).stderr
    assert [request.data for request, _ in httpserver.log] == [body]
    assert cli(*command, "--event", "ssl.issued", secret=SECRET).exit_code == 2


def test_send_takes_a_proxy_and_headers_that_replace_its_own(cli, httpserver):
    httpserver.expect_request("/hook").respond_with_data("ok")
    options = ("--profile", "stripe", "--proxy", httpserver.url_for("/"), "-H", "content-type: text/plain")
    assert cli("send", f"http://127.0.0.1:{free_port()}/hook", *options, secret=SECRET).exit_code == 0
    assert httpserver.log[0][0].content_type == "text/plain"


@pytest.mark.parametrize(
    ("args", "secret", "words"),
    [
        (("sign", "missing.json", "--profile", "stripe"), "s", "missing.json: cannot read it"),
        (("sign", "-", "--profile", "stripe"), " ", "empty"),
        (("sign", "-", "--profile", "strip"), "s", "Did you mean 'stripe'"),
        (("sign", "-"), "s", "hookwright init"),
        (("send", "example", "--profile", "stripe"), "s", "must look like"),
        (("send", "http://127.0.0.1:{port}/", "--profile", "stripe"), "s", "no answer from"),
        (("verify", "-", "--profile", "stripe"), "s", "no header was given"),
        (("verify", "-", "--profile", "stripe", "-H", "no colon"), "s", "Name: value"),
    ],
)
def test_bad_input_is_one_clear_message(cli, args, secret, words):
    result = cli(*(arg.format(port=free_port()) for arg in args), secret=secret)
    assert result.exit_code == 2
    assert words in result.output


def test_a_new_id_changes_no_number(cli, httpserver):
    httpserver.expect_request("/").respond_with_data("ok")
    command = ("send", httpserver.url_for("/"), "--profile", "stripe", "--payload", "-", "--new-id")
    assert cli(*command, secret=SECRET, input='{"id": "a", "n": 0.1000000000000000055}').exit_code == 0
    assert httpserver.log[0][0].data.endswith(b'"n":0.1000000000000000055}')
    result = cli(*command, secret=SECRET, input=Recorded({}, b'{"id": "a", "n": 1e999}').to_line())
    assert (result.exit_code, "past the range" in result.output) == (2, True)
