const toHeader = (text) => text.replace(/[^ -~]+/g, (chars) => Buffer.from(chars).toString("hex").toUpperCase().replace(/../g, "%$&"));
return {
  url: FORWARD_URL,
  followRedirects: false,
  headers: {
    "Content-Type": "application/json",
    "Hookwright-Event-Id": toHeader(msg.webhook.id),
    "Hookwright-Event-Type": toHeader(msg.topic),
  },
  payload: Buffer.from(msg.webhook.text), // the text keeps every digit
  settle: msg.settle,
  event: msg,
};
