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
