"""docs/how-to-classes.md, on the vendor's own document where the corpus is at hand, and on a small one like it."""

import json

import pytest

from tests.shell import shell
from tests.support import code_blocks

PAGE = "docs/how-to-classes.md"
GENERATE, TRY, CHECK = code_blocks(PAGE, "sh")


def webhook(name):
    data = {"properties": {"to": {"type": "array", "items": {"type": "string"}, "minItems": 1}}, "required": ["to"]}
    schema = {"type": "object", "properties": {"type": {"const": name}, "data": data}, "required": ["type", "data"]}
    return {"post": {"requestBody": {"content": {"application/json": {"schema": schema}}}}}


@pytest.fixture(params=["small", "vendor"])
def document(request):
    if request.param == "vendor":
        return (request.getfixturevalue("corpus") / "resend/openapi.json").read_text()
    webhooks = {name: webhook(name) for name in ("email.sent", "email.bounced", "domain.created")}
    return json.dumps({"openapi": "3.1.0", "info": {"title": "Mail", "version": "1"}, "webhooks": webhooks})


def test_from_the_document_to_a_verified_event(tmp_path, document):
    (tmp_path / "openapi.json").write_text(document)
    (tmp_path / "bounces.py").write_text(code_blocks(PAGE, "python")[0])
    shell(GENERATE + CHECK, tmp_path)
    printed = shell(TRY, tmp_path)
    recipients = json.loads((tmp_path / "bounced.json").read_text())["data"]["to"]
    assert recipients
    assert printed == f"{recipients}\n"
    shell("python -S -c 'import bounces'", tmp_path)  # with no installed package in reach

    (tmp_path / "openapi.json").write_text(document.replace('"to"', '"recipients"'))
    shell(CHECK, tmp_path, code=1)
