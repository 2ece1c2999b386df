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
