// A store takes 500 keys of under 2,500 bytes. Ids are spread over 256 keys, and each key drops its oldest.
const IDS_PER_KEY = 120;

// Best effort: the store has no atomic write, so copies that run at the same moment can both be new.
async function isNew(storeSecret, id, keepSeconds) {
  const digest = crypto.createHash("sha256").update(id).digest();
  const key = "seen_" + digest.toString("hex", 0, 1);
  const mark = digest.toString("base64", 1, 10);
  const minute = Date.now() / 60000;
  const store = StoreClient(storeSecret);
  // An entry is a mark, then the minute at which it is forgotten.
  const entries = String((await store.get(key)) ?? "").split(" ");
  const live = entries.filter((entry) => parseInt(entry.slice(mark.length), 36) > minute);
  if (live.some((entry) => entry.startsWith(mark))) return false;
  live.push(mark + Math.ceil(minute + keepSeconds / 60).toString(36));
  await store.set(key, live.slice(-IDS_PER_KEY).join(" "));
  return true;
}

// Always one object, for the Filter to judge: an empty list does not reliably stop a Zap.
async function run(input) {
  const storeSecret = String(input.store_secret ?? "").trim();
  if (!/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(storeSecret)) {
    throw new Error("Set store_secret in Input Data to a UUID of this Zap's own, such as " + crypto.randomUUID());
  }
  const secrets = [input.secret, input.previous_secret];
  const event = receive({ secrets, headers: input, content: input.raw_body, allowance: input.allowance });
  if (event.reason) return { webhook_status: "refused", webhook_reason: event.reason };

  const id = event.fields.webhook_event_id;
  let reason = "";
  try {
    if (!(await isNew(storeSecret, id, event.keepSeconds))) {
      return { webhook_status: "duplicate", webhook_reason: "This event has run before.", webhook_event_id: id };
    }
  } catch (error) {
    // The sender will not send it again, so a repeat is the smaller harm.
    reason = "Zapier's store could not be used, so this may be a duplicate.";
  }
  const branch = BRANCHES[route(event.name)] ?? "other";
  return { ...event.fields, webhook_status: "accepted", webhook_reason: reason, webhook_branch: branch };
}

output = await run(inputData);
