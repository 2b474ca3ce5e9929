// The entry point: it loads every part, switches modes and panes, and runs the drawing loop.

import "./adapt.js";
import { follow, go } from "./address.js";
import "./count.js";
import { $, all } from "./dom.js";
import "./exports.js";
import "./jobs.js";
import { adoptStoredList } from "./kept.js";
import "./keys.js";
import "./library.js";
import * as media from "./media.js";
import { attempt } from "./messages.js";
import { close, drawPlayer } from "./player.js";
import "./search.js";
import { notifyAll, state, update, watch } from "./store.js";
import { poll } from "./sync.js";
import { drawTimeline } from "./timeline.js";
import { drawTranscript } from "./transcript.js";

watch(["mode"], () => {
  document.body.dataset.mode = state.mode;
  for (const button of all("#modes button")) button.ariaPressed = button.dataset.mode === state.mode;
  [$("searching").hidden, $("counting").hidden] = [state.mode !== "search", state.mode !== "count"];
  close();
});

watch(["asked"], () => ($("fast").checked = Boolean(state.asked.fast)));
$("fast").onchange = () => go({ fast: $("fast").checked ? "1" : "" }, true);

watch(["pane", "kept", "labels"], () => {
  for (const button of all("#panes button")) {
    const { pane } = button.dataset;
    button.ariaPressed = pane === state.pane;
    button.dataset.count = state[pane]?.length || "";
    $(`${pane}-pane`).hidden = pane !== state.pane;
  }
});

// On a phone the player is under the list, perhaps out of sight.
addEventListener("click", ({ target }) => {
  if (target.closest(".open, .lane > div")) $("player").scrollIntoView({ block: "nearest" });
});
for (const button of all("#modes button")) button.onclick = () => go({ mode: button.dataset.mode });
for (const button of all("#panes button")) button.onclick = () => update({ pane: button.dataset.pane });

let drawn;
watch(["open", "facts", "trouble", "mode", "transcript"], () => (drawn = null));

function draw() {
  requestAnimationFrame(draw);
  media.tick();
  const playback = [media.now(), media.isPlaying(), media.isShowing(), media.isConverting()].join();
  if (playback === drawn) return;
  drawn = playback;
  drawPlayer();
  drawTimeline();
  drawTranscript();
}

follow();
notifyAll();
draw();
await poll();
if (state.library) attempt(adoptStoredList)();
