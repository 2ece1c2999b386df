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
