// Each copy of an event adds a row, then reads all the event's rows. A run acts only when it finds itself alone.
const LEASE_MS = {{ lease_ms }};
const MAX_FAILED_READS = 10;

const rows = $input.all().map((item) => item.json).filter((row) => row.state);
const ours = rows.find((row) => row.execution === String($execution.id));
const turn = (name) => [{ json: { turn: name } }];
const wait = () => new Promise((resolve) => setTimeout(() => resolve(turn("wait")), 100));

if (rows.some((row) => row.state === "done")) return turn("done");
if (!ours) {
  if ($runIndex < MAX_FAILED_READS) return await wait();
  const message = "The event could not be recorded. Check in n8n that the data table " + {{ literal(table) }} + " is unchanged, and that data tables have space.";
  return [{ json: { status: 500, message } }];
}
// Later claims give way to the first, which waits for them to go, though not for so long that its lease runs short.
if (rows.some((row) => row.id < ours.id) || ours.expiresMs - Date.now() < LEASE_MS / 2) return turn("busy");
if (rows.length > 1) return await wait();
return [{ json: $("Read event").first().json.event }];
