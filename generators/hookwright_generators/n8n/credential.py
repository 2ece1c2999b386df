"""How a secret goes into n8n's Crypto credential.

Its "Hmac Secret" is used as UTF-8 text, and no workflow can read it. A key of other bytes has to come from an
expression there. That expression decodes another of the credential's fields, so the secret itself stays masked.
"""

import base64

from hookwright.contract.profile import Key
from hookwright.signing import derive_key
from hookwright_generators.javascript import literal
from hookwright_generators.n8n.canvas import expression

PLACEHOLDER = "PASTE_CREDENTIAL_ID"

# An empty or malformed secret fails to match, which leaves no key at all rather than one that can be guessed.
_DECODERS = {
    "base64": (
        '.match(/^([A-Za-z0-9+/]+)=*$/)[1].split("")'
        '.map(c => "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"'
        '.indexOf(c).toString(2).padStart(6, "0")).join("").match(/.{8}/g).map(b => parseInt(b, 2))'
    ),
    "hex": ".match(/^([0-9a-f]{2})+$/i)[0].match(/../g).map(h => parseInt(h, 16))",
}


def key_expression(key: Key) -> str | None:
    """What "Hmac Secret" must hold; None where that is just the secret."""
    if key.decode == "text":
        return None
    text = "$self.encryptionPassphrase.trim()"
    if key.prefix:
        prefix = literal(key.prefix)
        text = f"(s => s.startsWith({prefix}) ? s.slice({prefix}.length) : s)({text})"
    return expression(f"new Uint8Array({text}{_DECODERS[key.decode]})")


def credential_data(key: Key, secret: str) -> dict[str, str]:
    raw = derive_key(key, secret)
    if key.decode == "text":
        if not secret.startswith("="):
            return {"hmacSecret": secret, "encryptionPassphrase": ""}
        key = Key(decode="base64")  # n8n would take the text for an expression
    encoded = raw.hex() if key.decode == "hex" else base64.b64encode(raw).decode()
    return {"hmacSecret": key_expression(key) or "", "encryptionPassphrase": key.prefix + encoded}
