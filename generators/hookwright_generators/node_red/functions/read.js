// The code that this node calls, and the schemas, are under "On Start".
const { readEvent, validate } = globalThis.hookwright;
const event = readEvent(msg.req.headers, msg.payload);
if (event.handshake !== null) return msg.sender.answer(200, event.handshake);

const notJson = [{ pointer: "", keyword: "json", message: "is not JSON" }];
const errors = event.isJson ? validate(event.payload, event.name) : notJson;

// Senders add fields and values without notice, and may take a refusal as final.
const TOLERATED = ["additionalProperties", "unevaluatedProperties", "enum"];
const fault = errors.find(({ keyword }) => !TOLERATED.includes(keyword));
if (fault && env.get("REJECT_INVALID") === true) {
  return msg.sender.answer(422, "The event breaks the schema: " + (fault.pointer || "it") + " " + fault.message + ".");
}

msg.body = msg.payload;
msg.payload = event.payload;
msg.topic = event.name ?? "";
msg.webhook = { id: event.id, errors, text: event.text };
return msg;
