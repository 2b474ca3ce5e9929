// Downloads.

import { $, plural } from "./dom.js";
import { saveTrim } from "./kept.js";
import { attempt, say } from "./messages.js";
import { findTube, onOpen } from "./player.js";
import { finish, selection } from "./server.js";
import { state } from "./store.js";
import { reload } from "./sync.js";

/** Run a job that makes a file, and let the browser fetch that, which need not fit in memory. */
export async function save(path, body, what = "") {
  say("Exporting…");
  const { id, warnings } = await finish(path, body);
  Object.assign(document.createElement("a"), { href: `api/jobs/${id}/result`, download: "" }).click();
  say([`Exported${what}. See your browser's downloads.`, ...warnings].join(" "));
}

function exportMoments(format, moments, follow = false) {
  if (!$("pad").validity.valid) throw new Error(`Give a pad of 0 to ${$("pad").max} seconds.`);
  const pad = Number($("pad").value);
  return save("export", { format, moments, follow, pad }, ` ${plural(moments.length, "moment")}${pad ? `, padded by ${pad} s` : ""}`);
}

const downloadClip = attempt(async () => {
  if (!$("follow").checked) return exportMoments("mp4", [selection(state.open)]);
  const { tube, start, end } = state.open;
  const isBoxed = tube && tube.start <= start && tube.end >= end;
  if (isBoxed || (await findTube())) await exportMoments("mp4", [{ ...selection(state.open), boxes: state.open.tube.boxes }], true);
});

$("download").onclick = onOpen(() => void downloadClip());

$("export").onclick = attempt(async () => {
  await saveTrim();
  await reload();
  const format = $("format").value, ready = state.kept.filter((moment) => moment.state === "ready");
  try {
    await exportMoments(format, state.kept.map(selection));
  } catch (error) {
    if (!ready.length || ready.length === state.kept.length) throw error;
    const act = () => exportMoments(format, ready.map(selection));
    say(error.message, { isError: true, remedy: { name: `Export the other ${ready.length}`, act } });
  }
});
