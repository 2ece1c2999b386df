import { readFileSync } from "node:fs";

const answers = [];
for (const job of JSON.parse(readFileSync(0, "utf8"))) {
  const sdk = await import(`${process.cwd()}/${job.package}/index.ts`);
  const body = Buffer.from(job.body, "base64");
  if (job.now === undefined) {
    const event = sdk.parseEvent(body, job.type);
    answers.push([event.name, sdk.stringifyJson(event.payload)]);
    continue;
  }
  const verdict = await sdk.verify(body, job.headers, job.secrets, { now: job.now }).then(
    () => "ok",
    (error) => error.reason ?? (error.message.startsWith("the secret") ? "secret" : error.stack),
  );
  answers.push([verdict, "null"]);
}
console.log(JSON.stringify(answers));
