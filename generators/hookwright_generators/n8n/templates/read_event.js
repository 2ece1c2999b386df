// Reads a verified request's event and checks it against the schema. This node's own steps are at the end.

{{ shared }}
const verdict = $input.first().json;
const answer = (status, message, error) => [{ json: { status, message, error } }];

if (verdict.authentic === false) {
{% if encoded_key %}
  return answer(401, verdict.reason + " If it should: the credential needs the secret in Encryption Passphrase, and the expression from the gate's set-up note in Hmac Secret.");
{% else %}
  return answer(401, verdict.reason);
{% endif %}
}
if (verdict.authentic !== true) {
  const message = "The signature could not be checked. The gate's Settings node must hold the id of a Crypto credential that is filled in as the set-up note says.";
  return answer(500, message, message + " n8n said: " + verdict.error);
}

const request = $("Read request").first().json;
const { id, name, handshake, isJson, payload, text } = readEvent(request.headers, Buffer.from(request.base64, "base64"));
if (handshake !== null) return answer(200, handshake);

const { [{{ literal(signature_header) }}]: signature, ...headers } = request.headers;
const errors = isJson ? validate(payload, name) : [{ pointer: "", keyword: "json", message: "is not JSON" }];
// Without an id the body's hash stands in, but only while retries may come: a later equal body may be a new event.
const event = { id: id ?? verdict.sha256, type: name, payload, errors, headers, raw: text };
return [{ json: { event, receiver: request.receiver, keepMs: id === null ? {{ keep_hash_ms }} : {{ keep_ms }} } }];
