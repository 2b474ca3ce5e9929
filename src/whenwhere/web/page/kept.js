// The list of kept moments, which the library stores.

import { $, drawList, single } from "./dom.js";
import { drawItem } from "./labels.js";
import { attempt, say } from "./messages.js";
import { onOpen, open } from "./player.js";
import { selection } from "./server.js";
import { state, update, watch } from "./store.js";
import { change, offerUndo } from "./sync.js";

const SETTLE_MS = 250; // A trim is saved when the handles have rested this long.
let unsaved = null, timer;

const add = (moment) => change("kept", "kept", selection(moment));

export const keep = onOpen(() => void attempt(async (moment) => {
  if (keptOpen()) return say("This moment is kept already, and its trims are saved.");
  await add(moment);
  update({ pane: "kept" });
  say(`Kept. The list has ${state.kept.length}.`);
})(state.open));

const keptOpen = () => state.open?.origin.list === "kept" && state.kept.find(({ id }) => id === state.open.origin.id);

export const saveTrim = attempt(async () => {
  clearTimeout(timer);
  const trim = unsaved;
  unsaved = null;
  if (trim) await change("kept", `kept/${trim.id}`, { start: trim.start, end: trim.end }, "PATCH");
});

let seen;
watch(["open"], () => {
  const { start, end, origin } = state.open ?? {}, isTrim = origin === seen?.origin && (start !== seen?.start || end !== seen?.end);
  seen = state.open;
  if (!isTrim || !keptOpen()) return;
  if (unsaved?.id !== origin.id) saveTrim();
  unsaved = { id: origin.id, start, end };
  clearTimeout(timer);
  timer = setTimeout(saveTrim, SETTLE_MS);
});

function drawKept(row, item, index) {
  const path = `kept/${item.id}`, [opener, up, drop] = row.querySelectorAll("button");
  drawItem(row, item);
  opener.ariaCurrent = item === keptOpen();
  opener.onclick = () => open(item, { list: "kept", id: item.id });
  up.ariaDisabled = !index;
  up.onclick = attempt(() => index && change("kept", path, { index: index - 1 }, "PATCH"));
  drop.onclick = single(attempt(async () => {
    offerUndo("Removed from the list.", "kept", (await change("kept", path, undefined, "DELETE")).undo);
  }));
}

watch(["kept", "open"], () => {
  drawList($("kept"), "kept-item", state.kept, (item) => item.id, drawKept);
  $("export").disabled = !state.kept.length;
});

/** Releases before 0.3.0 kept the list in the browser. Its moments move to the library as their videos are found. */
export async function adoptStoredList() {
  const key = `whenwhere kept ${state.library.folder}`, left = [];
  for (const moment of JSON.parse(localStorage.getItem(key) ?? "[]")) {
    const video = state.library.videos.find(({ video, duration }) => video === moment.video && moment.start < duration);
    if (video) await add({ ...moment, digest: video.digest });
    else left.push(moment);
  }
  if (left.length) localStorage.setItem(key, JSON.stringify(left));
  else localStorage.removeItem(key);
}

$("keep").onclick = keep;
