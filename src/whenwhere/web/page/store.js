// The page's one store. Modules change it with `update`, and draw from it with `watch`. Values are replaced, never edited.

export const IDLE = { phase: "idle" };

export const state = {
  // What the address holds.
  mode: "search",
  asked: null, // { query, said, exclude, folder, region, image, fast, order, top }
  counting: null, // { behaviours, none, within, threshold, fast }
  // The answer to each: { phase: "idle" | "running" | "done" | "failed", value, error, warnings }.
  search: IDLE,
  count: IDLE,
  only: "", // The one behaviour whose bouts are shown, if any.
  // The moment in the player, with the sentence that it answers. See `open` in player.js.
  open: null,
  facts: null, // Of its video, once that can play.
  curve: null,
  transcript: [], // Lines of [text, start, end] words.
  trouble: "", // Why it cannot play.
  // The server's.
  library: null,
  labels: [],
  kept: [],
  adaptation: null,
  folders: [],
  unreadable: {},
  jobs: [],
  // The rest.
  pane: "kept",
  message: null, // { text, isError, remedy: { name, act } }
  dismissed: [], // The notices that the user has closed.
  undos: [],
};

const watchers = [];
let changed = null;

/** Watchers run once after all the updates of one event, so none sees half a change. */
export function update(patch) {
  for (const [key, value] of Object.entries(patch)) {
    if (state[key] === value) continue;
    state[key] = value;
    if (!changed) queueMicrotask(notify);
    (changed ??= new Set()).add(key);
  }
}

/** `update`, for the values that differ in content. */
export function updateChanged(patch) {
  update(Object.fromEntries(Object.entries(patch).filter(([key, value]) => !isEqual(value, state[key]))));
}

export const isEqual = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export function watch(keys, react) {
  watchers.push([keys, react]);
}

/** Run every watcher, as at the start. */
export function notifyAll() {
  changed = new Set(Object.keys(state));
  notify();
}

function notify() {
  const keys = changed;
  changed = null;
  for (const [watched, react] of watchers) if (watched.some((key) => keys?.has(key))) react(keys);
}
