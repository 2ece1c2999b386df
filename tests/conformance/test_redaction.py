import pytest

from hookwright.conformance.redaction import KEPT_BODY_BYTES, Redactor
from hookwright.conformance.results import Exchange
from hookwright.contract import load_contract

SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
SIGNATURE = "g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


@pytest.fixture
def shown():
    profile = load_contract(None, "svix").profile
    redactor = Redactor(profile, [SECRET], {"X-Gate": "Bearer gate-token"}, ["http://me:p%40ssword@proxy:3128"])
    return lambda body: redactor.exchange(Exchange("http://host/", {}, b"", 500, {}, body.encode())).response_body


@pytest.mark.parametrize(
    "text", [SECRET[6:], SIGNATURE, SIGNATURE.replace("/", "\\/"), "gate-token", "p@ssword", "bWU6cEBzc3dvcmQ="]
)
def test_what_an_answer_quotes_is_hidden(shown, text):
    answer = shown(f"before {text} after").decode()
    assert answer.startswith("before ") and answer.endswith(" after") and text[-8:] not in answer


@pytest.mark.parametrize("quoted", [r"pa\/ss+w&rd=", r"pa/ss\u002Bw&rd=", r"pa/ss+w&rd\u003d", "pa/ss+w&amp;rd="])
def test_an_escaped_secret_is_hidden(quoted):
    redactor = Redactor(load_contract(None, "github").profile, ["pa/ss+w&rd="])
    assert redactor.text(quoted) == "[redacted]"


def test_cutting_a_body_leaves_no_half_secret(shown):
    assert SECRET[:12].encode() not in shown(" " * (KEPT_BODY_BYTES - 16) + SECRET)
