// The library's videos and folders, refreshing them, and the notice of what a search left out.

import { $, all, clock, drawList, fill, plural } from "./dom.js";
import { attempt } from "./messages.js";
import { openAt } from "./player.js";
import { isActive, start } from "./server.js";
import { PROBLEMS } from "./spans.js";
import { state, update, watch } from "./store.js";
import { check } from "./sync.js";

/** Each folder that holds videos at any depth, as [name, path]. */
function folders() {
  const found = new Map();
  for (const { video, name } of state.library?.videos ?? []) {
    for (const { index } of name.matchAll("/")) found.set(name.slice(0, index), video.slice(0, index - name.length));
  }
  return [...found].sort(([a], [b]) => a.localeCompare(b));
}

function drawVideo(row, video) {
  fill(row, { b: video.name, ".when": clock(video.duration, 0), em: PROBLEMS[video.state] ?? "" });
  row.firstElementChild.onclick = () => {
    const query = state.mode === "count" ? state.only || (state.count.value?.sentences[0] ?? "") : state.asked.query;
    openAt({ ...video, query, isSaid: state.mode === "search" && state.search.value?.spoken }, 0, { list: state.mode });
  };
}

watch(["library"], () => {
  const videos = state.library?.videos ?? [], listed = folders();
  $("holding").textContent = `${plural(videos.length, "video")}, ${clock(videos.reduce((sum, video) => sum + video.duration, 0), 0)}`;
  $("home").textContent = `Stored in ${state.library?.folder}`;
  drawList($("videos"), "video-item", videos, (video) => video.id, drawVideo);
  for (const select of all(".folders")) {
    const chosen = select.selectedOptions[0];
    select.replaceChildren(new Option("all folders", ""), ...listed.map(([name, path]) => new Option(name, path)));
    if (chosen?.value && !listed.some(([, path]) => path === chosen.value)) select.add(chosen);
    select.value = chosen?.value ?? "";
  }
});

const indexing = () => state.jobs.find(({ kind }) => kind === "index");
const byCommand = () => (state.folders.length ? "" : `To update the library, run: whenwhere index --library "${state.library?.folder}"`);

/** What may be missing from the answer on show. */
function notices() {
  const { value, warnings = [] } = state[state.mode], job = indexing(), unread = Object.keys(state.unreadable).length;
  return [
    value?.left_out && `${value.left_out} ${byCommand()}`,
    ...warnings,
    { cancelled: "Indexing was cancelled, so videos may be missing.", failed: `Indexing failed: ${job?.message}` }[job?.state],
    unread && `${plural(unread, "file")} could not be read. Library has the details.`,
  ].filter((notice) => notice && !state.dismissed.includes(notice));
}

watch(["jobs", "folders", "unreadable", "library", "mode", "search", "count", "dismissed"], () => {
  const isIndexing = isActive(indexing()), shown = notices();
  for (const button of all(".refresh")) Object.assign(button, { hidden: !state.folders.length, disabled: isIndexing });
  $("transcribe").hidden ||= state.mode !== "search" || !state.asked.said;
  $("indexed").textContent = isIndexing ? "Indexing…" : indexing()?.message || byCommand();
  $("unreadable").textContent = Object.values(state.unreadable).join("\n");
  $("stale").hidden = !shown.length;
  fill($("stale"), { p: shown.join("\n") });
});

$("understood").onclick = () => update({ dismissed: [...state.dismissed, ...notices()] });
for (const button of all(".refresh")) {
  button.onclick = attempt(async () => {
    update({ dismissed: [] });
    await start("refresh", { speech: "speech" in button.dataset });
    await check();
  });
}
