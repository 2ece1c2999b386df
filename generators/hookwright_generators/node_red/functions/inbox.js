// Which events have been handled, as empty files that several processes can share.
//   KEY.0, KEY.1, ...  claims. Creating one is atomic. One that was not touched within the lease is superseded by the next.
//   KEY.done           the event was handled.
class Ledger {
  constructor(folder, keepSeconds) {
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.folder = folder;
    this.keepSeconds = keepSeconds;
    this.lastSync = Promise.resolve();
    this.nextSync = null;
  }

  // "done", "busy", or the claim that is now ours.
  claim(key) {
    const base = this.folder + "/" + key;
    const isDone = () => ageOf(base + ".done") < this.keepSeconds;
    if (isDone()) return "done";
    for (let attempt = 0; ; attempt++) {
      const file = base + "." + attempt;
      if (this.create(file)) {
        if (!isDone()) return { base, file }; // another process may have finished since the first look
        fs.rmSync(file, { force: true });
        return "done";
      }
      const age = ageOf(file);
      if (age === Infinity) attempt--; // its holder has just finished
      else if (age < LEASE_SECONDS) return "busy";
    }
  }

  create(file) {
    try {
      fs.closeSync(fs.openSync(file, "wx"));
      return true;
    } catch (error) {
      if (error.code === "EEXIST") return false;
      if (error.code !== "ENOENT" || fs.existsSync(this.folder)) throw error;
      fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      return this.create(file);
    }
  }

  renew(claim) {
    setAge(claim.file, 0);
  }

  // Ages only this attempt's own file. Deleting it would let a copy slip in below a newer claim.
  release(claim) {
    claim.isReleased = true;
    setAge(claim.file, 10 * LEASE_SECONDS);
  }

  // Marks the event done, whoever holds the claim by now. Resolves when that is on the disk.
  async finish(claim) {
    try {
      if (claim.isReleased) this.renew(claim); // the file's age says when the event was done
      fs.renameSync(claim.file, claim.base + ".done");
    } catch (error) {
      if (error.code !== "ENOENT") throw error;
      fs.writeFileSync(claim.base + ".done", "");
    }
    // Events that finish while one sync runs share the next.
    this.nextSync ??= this.lastSync.then(() => {
      const sync = syncFolder(this.folder);
      this.nextSync = null;
      this.lastSync = sync.catch(() => {});
      return sync;
    });
    await this.nextSync;
  }

  async prune() {
    for await (const { name } of await fs.promises.opendir(this.folder)) {
      const [, key, attempt] = /^([0-9a-f]{64})\.(\d+|done)$/.exec(name) ?? [];
      const file = this.folder + "/" + name;
      if (!key || !(ageOf(file) > Math.max(this.keepSeconds, LEASE_SECONDS))) continue;
      const isSuperseded = attempt !== "done" && fs.existsSync(this.folder + "/" + key + "." + (Number(attempt) + 1));
      if (!isSuperseded) await fs.promises.rm(file, { force: true });
    }
  }
}

function ageOf(file) {
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  return stats ? (Date.now() - stats.mtimeMs) / 1000 : Infinity;
}

function setAge(file, seconds) {
  const time = Date.now() / 1000 - seconds;
  fs.utimesSync(file, time, time);
}

async function syncFolder(folder) {
  const descriptor = fs.openSync(folder, "r");
  try {
    await new Promise((resolve, reject) => fs.fsync(descriptor, (error) => (error ? reject(error) : resolve())));
  } catch (error) {
    if (!["EPERM", "EINVAL"].includes(error.code)) throw error; // Windows and some mounts cannot sync a folder
  } finally {
    fs.closeSync(descriptor);
  }
}

// The user folder is what people back up and what containers keep. Only Node-RED's own settings know where it is.
function stateFolder() {
  const chosen = env.get("STATE_FOLDER") || env.get("HOOKWRIGHT_STATE");
  if (chosen) return chosen + "/" + RECEIVER;
  try {
    const home = env.get("NODE_RED_HOME") + "/";
    const { userDir } = nodeModule.createRequire(home)("./lib/red.js").settings;
    return fs.realpathSync(userDir) + "/hookwright/" + RECEIVER;
  } catch (error) {
    throw new Error("Node-RED's user folder was not found. Double-click the receiver node and fill in State folder.");
  }
}

let inbox;

// Throws while the folder cannot be used, and is tried again on the next request.
function openInbox() {
  if (inbox) return inbox;
  const folder = stateFolder();
  const ids = new Ledger(folder + "/ids", KEEP_ID_SECONDS);
  const bodies = new Ledger(folder + "/bodies", KEEP_BODY_SECONDS);
  const prune = () => Promise.all([ids.prune(), bodies.prune()]).catch((error) => node.warn("Pruning failed: " + error));
  prune();
  setInterval(prune, 3600 * 1000);
  inbox = { folder, ids, bodies, timeout: Number(env.get("TIMEOUT_SECONDS")) || DEFAULT_TIMEOUT_SECONDS };
  return inbox;
}
