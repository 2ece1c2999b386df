import assert from "node:assert/strict";
import { createHmac } from "node:crypto";

const sdk = await import(`${process.cwd()}/nameocean/index.ts`);
const body = '{"data":{"record":{"id":9007199254740993,"hostname":"www"}}}';
const now = Math.floor(Date.now() / 1000);
const signature = `t=${now},v1=${createHmac("sha256", "secret").update(`${now}.${body}`).digest("hex")}`;
const headers = new Headers({ "X-NameOcean-Event": "dns.record.created", "X-NameOcean-Signature": signature });

await assert.rejects(sdk.verifyEvent(body, headers, "other"), sdk.VerificationError);
await assert.rejects(sdk.verifyEvent(JSON.parse(body), headers, "secret"), /raw bytes/);
const event = await sdk.verifyEvent(body, headers, "secret");
assert.equal(event.name, "dns.record.created");
const fetched = await new Response(body).arrayBuffer();
assert.deepEqual(await sdk.verifyEvent(fetched, headers, "secret"), event);

const record = event.payload.data.record;
assert.equal(sdk.exactInteger(record, "id"), 9007199254740993n);
assert.throws(() => sdk.exactInteger({ ...record }, "id"), RangeError);
record.id = 7;
assert.equal(sdk.stringifyJson(record), '{"id":7,"hostname":"www"}');
