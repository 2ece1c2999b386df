// Written by `hookwright generate zapier`, which replaces this file when it runs again.
const crypto = require("crypto");

const ALLOWANCE = 3600;
const HEADERS = ["X-Shopify-Hmac-Sha256", "X-Shopify-Webhook-Id", "X-Shopify-Topic"];
const KEEP_SECONDS = {"id": 2592000, "body": 14460};

const SIGNED = {"at": {"header": "X-Shopify-Hmac-Sha256"}, "before": "", "after": "", "timeAt": null, "idAt": null};
const ENCODING = "base64";
const WINDOW = {"perSecond": 1, "maxAge": null, "maxAhead": null, "allowance": 0};
const HMAC = {"hash": "sha256", "decode": "text", "prefix": ""};
const FIELDS = {"id": [{"header": "X-Shopify-Webhook-Id"}], "type": [{"header": "X-Shopify-Topic"}], "subtype": []};
const BRANCHES = [];
const BRANCH_PATTERNS = [];

function headerValue(headers, name) {
  const key = Object.keys(headers).find((key) => key.toLowerCase() === name.toLowerCase());
  return key === undefined ? "" : String(headers[key] ?? "");
}

// Our items in a header, trimmed and without their prefix. Unknown items are passed over.
function headerItems(headers, at) {
  const value = headerValue(headers, at.header);
  const prefix = at.prefix ?? "";
  return (at.split ? value.split(at.split) : [value])
    .map(trimBlanks)
    .filter((item) => item.startsWith(prefix))
    .map((item) => item.slice(prefix.length));
}

function trimBlanks(text) {
  let start = 0;
  let end = text.length;
  while (start < end && " \t".includes(text[start])) start++;
  while (start < end && " \t".includes(text[end - 1])) end--;
  return text.slice(start, end);
}

// The body's text and its JSON. The payload is undefined where the body is not JSON in UTF-8.
function parseBody(body) {
  const decoded = body.toString("utf8");
  const text = decoded.replace(/^\ufeff/, "");
  if (decoded.includes("\ufffd") && !Buffer.from(decoded).equals(body)) return { text };
  try {
    return { text, payload: JSON.parse(text) };
  } catch (error) {
    return { text };
  }
}

// JSON.parse rounds big integers, so read the text again with every number in quotes.
function parseNumbersAsText(text) {
  let inString = false;
  const quoted = text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    return inString || token === '"' ? token : '"' + token + '"';
  });
  return JSON.parse(quoted);
}

function valueAt(value, steps) {
  for (const step of steps) {
    if (Array.isArray(value)) value = /^\d+$/.test(step) ? value[Number(step)] : undefined;
    else if (value && typeof value === "object" && Object.keys(value).includes(step)) value = value[step];
    else return undefined;
  }
  return value;
}

// The text at a location, or null. In a body only strings and integers count.
function readAt(at, headers, parsed) {
  if (at.header) return headerItems(headers, at)[0] || null;
  const value = valueAt(parsed.payload, at.body);
  if (typeof value !== "number") return (typeof value === "string" && value) || null;
  const digits = valueAt(parseNumbersAsText(parsed.text), at.body);
  return /^-?\d+$/.test(digits) ? digits.replace(/^-0$/, "0") : null;
}

// What the request offers as proof, and the bytes that its signature must cover.
function readSigned(headers, body) {
  const refuse = (code, reason) => ({ refusal: { code, reason } });
  const { at, before, after, timeAt, idAt } = SIGNED;
  if (!headerValue(headers, at.header)) return refuse("missing", "The header " + at.header + " is missing or empty.");
  const parsed = timeAt?.body || idAt?.body ? parseBody(body) : null;
  const timestamp = timeAt ? readAt(timeAt, headers, parsed) : "";
  if (timestamp === null) return refuse("missing", "The signed time is missing.");
  if (timeAt && !/^[0-9]{1,15}$/.test(timestamp)) return refuse("malformed", "The signed time is not a whole number.");
  const id = idAt ? readAt(idAt, headers, parsed) : "";
  if (id === null) return refuse("missing", "The signed event id is missing.");
  const signatures = headerItems(headers, at);
  if (!signatures.length) return refuse("malformed", "The header " + at.header + " holds no signature.");

  const fill = (text) => Buffer.from(text.replace(/\{(timestamp|id)\}/g, (_, name) => (name === "id" ? id : timestamp)));
  return { refusal: null, signatures, timestamp, bytes: Buffer.concat([fill(before), body, fill(after)]) };
}

// The list of macs holds one HMAC for each secret, as hex or base64 text.
function checkSignature(signatures, macs) {
  const toUrlSafe = (mac) => mac.replace(/\+/g, "-").replace(/\//g, "_").replace(/=/g, "");
  const expected = ENCODING === "base64url" ? macs.map(toUrlSafe) : macs;
  if (expected.some((ours) => ours && signatures.some((theirs) => equalInConstantTime(ours, theirs)))) return null;
  return { code: "wrong", reason: "The signature does not match the body and the secret." };
}

function equalInConstantTime(ours, theirs) {
  if (ours.length !== theirs.length) return false;
  let difference = 0;
  for (let i = 0; i < ours.length; i++) difference |= ours.charCodeAt(i) ^ theirs.charCodeAt(i);
  return difference === 0;
}

// The allowance is further seconds of age, for a platform that may run late.
function checkFreshness(timestamp, nowMs = Date.now(), allowance = WINDOW.allowance) {
  const age = nowMs / 1000 - Number(timestamp) / WINDOW.perSecond;
  const stale = (seconds, when, limit) => ({
    code: "stale",
    reason: "Signed " + Math.round(seconds) + " s " + when + "; the limit is " + limit + " s.",
  });
  if (WINDOW.maxAge !== null && !(age <= WINDOW.maxAge + allowance)) return stale(age, "ago", WINDOW.maxAge + allowance);
  if (WINDOW.maxAhead !== null && !(-age <= WINDOW.maxAhead)) return stale(-age, "in the future", WINDOW.maxAhead);
  return null;
}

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

// Call this only for a request that has been verified.
function readEvent(headers, body) {
  const parsed = parseBody(body);
  const read = (at) => readAt(at, headers, parsed);
  const first = (locations) => locations.reduce((found, at) => found ?? read(at), null);
  const type = first(FIELDS.type);
  const subtype = first(FIELDS.subtype);
  const { handshake } = FIELDS;
  return {
    id: first(FIELDS.id),
    name: type && subtype ? type + "." + subtype : type,
    handshake: handshake && read(handshake.at) === handshake.equals ? read(handshake.echo) : null,
    isJson: parsed.payload !== undefined,
    payload: parsed.payload ?? null,
    text: parsed.text,
  };
}

// The number of an event's branch. The one after the last is "other".
function route(name) {
  if (name === null) return BRANCHES.length;
  const exact = BRANCHES.indexOf(name);
  if (exact >= 0) return exact;
  const fitting = BRANCH_PATTERNS.findIndex((pattern) => pattern && new RegExp(pattern, "su").test(name));
  return fitting >= 0 ? fitting : BRANCHES.length;
}

const validate = () => []; // there is no schema

// Zapier renames headers: X-Foo-Signature arrives as Http-X-Foo-Signature. Only letters and digits are compared.
function pickHeaders(given) {
  const bare = (name) => name.toLowerCase().replace(/[^a-z0-9]/g, "");
  const values = new Map(Object.entries(given ?? {}).map(([name, value]) => [bare(name), value]));
  return Object.fromEntries(HEADERS.map((name) => [name, values.get("http" + bare(name)) ?? values.get(bare(name))]));
}

// JSON.parse rounds integers beyond 2^53, so those are handed on as text.
function withExactIntegers({ payload, text }) {
  if (!/\d{16}/.test(text)) return payload;
  const top = { payload };
  const pending = [[top, { payload: parseNumbersAsText(text) }]];
  for (const [values, texts] of pending) {
    for (const [key, value] of Object.entries(values)) {
      if (value && typeof value === "object") pending.push([value, texts[key]]);
      if (typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(texts[key])) values[key] = texts[key];
    }
  }
  return top.payload;
}

// What later steps see: the payload's own fields, and ours beside them.
function toFields(payload, id, name, faults) {
  const isObject = payload !== null && typeof payload === "object" && !Array.isArray(payload);
  return {
    ...(isObject ? payload : { payload }),
    webhook_event_id: id,
    webhook_event_type: name ?? "",
    webhook_valid: !faults.length,
    webhook_errors: faults.map(({ pointer, message }) => (pointer || "The event") + " " + message + ".").join("\n"),
  };
}

function readAllowance(given) {
  const text = String(given ?? "").trim();
  if (text && !/^\d+$/.test(text)) throw new Error("The allowance must be a whole number of seconds, such as 3600.");
  return text ? Number(text) : ALLOWANCE;
}

// Returns {reason} for a request that is not to run, else {name, fields, keepSeconds}. Throws for a wrong set-up.
function receive({ secrets, headers: given, content, allowance }) {
  const seconds = readAllowance(allowance);
  const headers = pickHeaders(given);
  const body = Buffer.from(content ?? "");
  let refusal = verifyRequest(crypto, secrets.filter((secret) => String(secret ?? "").trim()), headers, body);
  // Zapier may run a hook well after it arrived, and does not say when that was.
  if (refusal?.code === "stale") refusal = checkFreshness(readSigned(headers, body).timestamp, Date.now(), seconds);
  if (refusal) return { reason: refusal.reason };

  const event = readEvent(headers, body);
  if (event.handshake !== null) return { reason: "This is the sender's handshake, which a Zap cannot answer." };
  const id = event.id ?? crypto.createHash("sha256").update(body).digest("hex");
  const faults = event.isJson ? validate(event.payload, event.name) : [{ pointer: "", message: "is not JSON" }];
  return {
    name: event.name,
    fields: toFields(event.isJson ? withExactIntegers(event) : event.text, id, event.name, faults),
    // Two real events may have one body, so a body stands for an id only while a retry can come.
    keepSeconds: event.id === null ? KEEP_SECONDS.body : KEEP_SECONDS.id,
  };
}

module.exports = { ALLOWANCE, WINDOW, deriveKey, receive, route, toFields };
