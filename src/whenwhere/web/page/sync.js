// Keeping the store up to date with the library, which other tabs and commands also change.

import { queue } from "./dom.js";
import { attempt, say } from "./messages.js";
import { ask } from "./server.js";
import { state, update, updateChanged } from "./store.js";

const POLL_MS = 1000;
const LISTS = ["labels", "kept", "adaptation"];
const inTurn = queue(); // Reads and changes keep their order, so an old list never replaces a newer one.
let known = {}, outage; // The revisions that the store has, and the message that says that the server is away.

async function read(...names) {
  const values = await Promise.all(names.map((name) => ask(name)));
  updateChanged(Object.fromEntries(names.map((name, index) => [name, values[index]])));
}

export const reload = () => inTurn(() => read("library", ...LISTS));

/** Change a list on the server, and read it back, even after a refusal. */
export const change = (list, path, body, method) =>
  inTurn(() => ask(path, body, method).finally(() => read(list)));

/** Say what a change did, and remember how to take it back. */
export function offerUndo(text, list, ...keys) {
  update({ undos: [...state.undos, { list, keys }] });
  say(text, { remedy: { name: "Undo", act: undo } });
}

export const undo = attempt(async () => {
  await inTurn(() => {}); // A change that is on its way is the one to undo.
  const last = state.undos.at(-1);
  if (!last) return say("There is nothing to undo.");
  update({ undos: state.undos.slice(0, -1) });
  for (const key of last.keys.toReversed()) await change(last.list, `undo/${key}`, {});
  say("Undone.");
});

export async function check() {
  try {
    const { folders, unreadable, jobs, ...latest } = await ask("status");
    if (latest.videos_revision !== known.videos_revision) await reload();
    else if (latest.revision !== known.revision) await inTurn(() => read(...LISTS));
    known = latest;
    updateChanged({ folders, unreadable, jobs });
    if (outage && state.message?.text === outage) update({ message: null });
    outage = null;
  } catch (error) {
    if (!outage) say((outage = error.message), { isError: true });
    known = {};
    updateChanged({ jobs: [] });
  }
}

export async function poll() {
  if (!document.hidden) await check();
  setTimeout(poll, POLL_MS);
}

// Files can be moved or changed without the library's knowing.
addEventListener("focus", () => (known = {}));
