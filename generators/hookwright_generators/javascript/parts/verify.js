// The HMAC key that a secret stands for. Throws if the secret is empty or in the wrong form.
function deriveKey(secret) {
  let text = String(secret ?? "");
  if (HMAC.decode !== "text") {
    text = text.trim();
    if (text.startsWith(HMAC.prefix)) text = text.slice(HMAC.prefix.length);
  }
  if (!text.trim()) throw new Error("The secret is empty.");
  if (HMAC.decode === "text") return Buffer.from(text);
  const form = HMAC.decode === "hex" ? /^(\s*[0-9a-f]{2})+$/i : /^([a-z0-9+/]{4})*[a-z0-9+/]{2,4}=*$/i;
  if (!form.test(text)) throw new Error("The secret must be " + HMAC.decode + ". Copy it again from the sender.");
  return Buffer.from(text.replace(/\s/g, ""), HMAC.decode);
}

// Null if the raw body is authentic and fresh; otherwise the refusal.
function verifyRequest(crypto, secrets, headers, body, nowMs = Date.now()) {
  const keys = (secrets.length ? secrets : [""]).map(deriveKey);
  const signed = readSigned(headers, body);
  if (signed.refusal) return signed.refusal;
  const macs = keys.map((key) => crypto.createHmac(HMAC.hash, key).update(signed.bytes).digest(ENCODING));
  return checkSignature(signed.signatures, macs) ?? checkFreshness(signed.timestamp, nowMs);
}
