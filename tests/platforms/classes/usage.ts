import { parseEvent, type Ticket } from "./kinds/index.js";

declare const nodeHeaders: { [name: string]: string | string[] | undefined };
const event = parseEvent({}, nodeHeaders["x-type"]);
export const seen: unknown[] = [];
if (event.name === "odd") {
  const data = event.payload.data;
  seen.push(data.count satisfies number, data.closed satisfies Ticket | undefined);
  // @ts-expect-error: no such field
  seen.push(data.cuont);
  // @ts-expect-error: it may be absent or null
  seen.push(data.nick.length);
  if (data.method?.kind === "card") seen.push(data.method.last4 satisfies string | undefined);
  else if (data.method?.kind === "sepa") seen.push(data.method.iban satisfies string | undefined);
} else {
  seen.push(event.declaredName satisfies string);
}
