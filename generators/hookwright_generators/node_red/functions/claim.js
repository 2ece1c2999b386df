// The code that this node calls is under "On Start".
const inbox = globalThis.hookwright.openInbox();
const { sender, body, webhook, topic } = msg;
delete msg.sender;
delete msg.body;
const sha256 = (data) => crypto.createHash("sha256").update(data).digest("hex");
const ledger = webhook.id === null ? inbox.bodies : inbox.ids;
const id = (webhook.id ??= sha256(body));
const label = "Event " + JSON.stringify(id);
// One event may rightly be sent to two paths.
const key = sha256(JSON.stringify([msg.req.route.path, id]));

function storeFailed(error) {
  node.warn("The state folder cannot be used: " + error.message);
  sender.answer(500, "The event could not be recorded. Send it again.");
}

let claim;
try {
  claim = ledger.claim(key);
} catch (error) {
  return storeFailed(error);
}
if (claim === "busy") return sender.answer(503, "This event is being handled. Send it again later.");
if (claim === "done") {
  if (ledger === inbox.bodies) node.warn("Suppressed a request that has no event id and repeats the body " + id + ".");
  return sender.answer(SUCCESS, "Already handled.");
}

// A sender that never retries leaves us the only copy, so it is on the disk until the event is done.
const copy = SENDER_RETRIES ? null : inbox.folder + "/unfinished/" + key + ".json";
if (copy) {
  try {
    fs.mkdirSync(inbox.folder + "/unfinished", { recursive: true, mode: 0o700 });
    fs.writeFileSync(copy, JSON.stringify({ id, name: topic, body: webhook.text }) + "\n", { mode: 0o600 });
  } catch (error) {
    node.warn(label + " could not be kept: " + error.message);
  }
}

let state = "running";
const touch = (change) => {
  try {
    change();
  } catch (error) {
    storeFailed(error);
  }
};
const renewal = setInterval(() => touch(() => ledger.renew(claim)), (LEASE_SECONDS / 4) * 1000);
const timeout = setTimeout(() => fail("timed out", "it did not reach Done within " + inbox.timeout + " s. Every " +
  "branch must pass msg on to Done"), inbox.timeout * 1000);

function end(newState) {
  state = newState;
  clearInterval(renewal);
  clearTimeout(timeout);
}

// The reason may hold private detail, so it goes to the log and not to the sender.
function fail(newState, reason) {
  if (state !== "running") return;
  end(newState);
  touch(() => ledger.release(claim));
  node.warn(label + " failed: " + reason + (copy ? ". It is kept in " + copy : ""));
  sender.answer(500, "The event could not be handled. Send it again.");
}

// Called by Done and Failed. The first call decides, except that success after the timeout still counts.
msg.settle = (result, failure) => {
  // An http request node does not fail on an error status.
  if (!failure && "statusCode" in result && !(result.statusCode >= 200 && result.statusCode < 300)) {
    failure = "an HTTP request ended with " + result.statusCode;
  }
  if (failure && state === "timed out") state = "failed";
  if (failure) return fail("failed", failure);
  if (state !== "running" && state !== "timed out") return;
  end("done");
  ledger.finish(claim).then(() => {
    if (copy) fs.rmSync(copy, { force: true });
    sender.answer(SUCCESS, "Handled.");
  }).catch(storeFailed);
};

sender.answerWithin(30, 503, "The event has not reached Done after 30 s, and is still being handled.");
return msg;
