// Counting: the behaviours' totals, and every bout on a timeline.

import { go } from "./address.js";
import { $, clock, drawList, fill, lines, percent, plural, setField, spanOf } from "./dom.js";
import { save } from "./exports.js";
import { attempt } from "./messages.js";
import { close, isOpen, open, openAt } from "./player.js";
import { latestOnly } from "./server.js";
import { keyOf, verdictOn } from "./spans.js";
import { IDLE, isEqual, state, update, watch } from "./store.js";

const FIELDS = { behaviours: "behaviours", none: "none", within: "count-folder", threshold: "threshold" };
const GOLDEN_ANGLE = 137.5; // Degrees of hue between behaviours, which keeps any number of them apart.
const latest = latestOnly();
let question, isOutdated = false;

const colourOf = (sentence) => `hsl(${205 + GOLDEN_ANGLE * state.count.value.sentences.indexOf(sentence)} 85% 66%)`;

/** The bouts on show, in the timeline's order. */
export const bouts = () => (state.count.value?.bouts ?? []).filter(({ query }) => !state.only || query === state.only);

async function run() {
  const { behaviours, none, within, threshold, fast } = state.counting;
  isOutdated = !state.library; // Its arrival would only start the count again.
  if (isOutdated) return;
  update({ count: behaviours ? { ...state.count, phase: "running" } : IDLE });
  const asked = { sentences: lines(behaviours), none: lines(none), folder: within || undefined, threshold, fast: Boolean(fast) };
  const outcome = await latest(behaviours ? "count" : null, asked);
  if (!outcome) return;
  update({ count: { phase: outcome.error ? "failed" : "done", ...outcome } });
  if (isOutdated && outcome.value && state.mode === "count") run();
}

watch(["counting"], () => {
  const { threshold, fast, ...asked } = state.counting;
  $("threshold").value = threshold;
  $("level").value = threshold.toFixed(2);
  if (!isEqual(asked, question)) {
    question = asked;
    showForm();
    update({ count: IDLE, only: "" });
    if (state.mode === "count") close();
  }
  if (state.mode === "count") run();
  else isOutdated = true;
});

// A count can be long, so it is brought up to date only while it is on show.
watch(["mode", "library", "labels", "adaptation"], (changed) => {
  if (changed.has("counting")) return;
  isOutdated ||= ["library", "labels", "adaptation"].some((key) => changed.has(key));
  if (isOutdated && state.mode === "count" && !["running", "failed"].includes(state.count.phase)) run();
});

function showForm() {
  for (const [name, id] of Object.entries(FIELDS)) setField($(id), state.counting[name]);
}

function summary() {
  const { phase, value, error } = state.count;
  if (phase !== "done") return { idle: "", running: "Counting…", failed: error }[phase];
  const length = clock(value.videos.reduce((sum, video) => sum + video.duration, 0), 0);
  return `${plural(value.bouts.length, "bout")} in ${plural(value.videos.length, "video")} (${length})`;
}

function drawTotal(row, sentence) {
  const own = state.count.value.bouts.filter((bout) => bout.query === sentence);
  const seconds = own.reduce((sum, bout) => sum + bout.end - bout.start, 0);
  fill(row, { button: sentence, "td:nth-child(2)": own.length, "td:last-child": clock(seconds) });
  const button = row.querySelector("button");
  button.style.setProperty("--colour", colourOf(sentence));
  button.ariaPressed = state.only === sentence;
  button.title = "Show only this behaviour";
  button.onclick = () => update({ only: state.only === sentence ? "" : sentence });
}

function drawMiss(row, miss) {
  fill(row, { b: miss.query, ".when": `${miss.name} · ${spanOf(miss)} · score ${miss.score.toFixed(2)}` });
  row.firstElementChild.onclick = () => open(miss, { list: "count" });
}

function drawLane(lane, video, own) {
  const strip = lane.lastElementChild;
  fill(lane, { p: `${video.name} · ${clock(video.duration, 0)}` });
  // Behaviours can happen at once, so each that the video shows has a row of its own.
  const rows = state.count.value.sentences.filter((sentence) => own.some(([bout]) => bout.query === sentence));
  strip.style.setProperty("--rows", Math.max(1, rows.length));
  strip.onclick = ({ target, offsetX, offsetY }) => {
    const query = rows[Math.floor((rows.length * offsetY) / strip.clientHeight)] || state.only || state.count.value.sentences[0];
    if (target === strip) openAt({ ...video, query }, (offsetX / strip.clientWidth) * video.duration, { list: "count" });
  };
  drawList(strip, "bout", own, ([bout]) => keyOf(bout), (button, [bout, index]) => {
    Object.assign(button.style, { left: percent(bout.start / video.duration), width: percent((bout.end - bout.start) / video.duration) });
    button.style.setProperty("--colour", colourOf(bout.query));
    button.style.setProperty("--row", rows.indexOf(bout.query));
    button.title = button.ariaLabel = `${bout.query}, ${spanOf(bout)}`;
    button.textContent = verdictOn(bout) === "right" ? "✓" : "";
    button.tabIndex = index === own[0][1] ? 0 : -1; // The arrow keys reach the rest.
    button.onclick = () => open(bout, { list: "count", index });
    button.moment = bout;
  });
}

watch(["count", "only"], () => {
  const { phase, value } = state.count;
  $("counted").textContent = summary();
  $("counted").classList.toggle("error", phase === "failed");
  $("counting").ariaBusy = phase === "running";
  $("totals").hidden = $("tables").hidden = !value;
  $("tables").disabled = phase !== "done";
  drawList($("totals").tBodies[0], "total", value?.sentences ?? [], String, drawTotal);
  $("missed").hidden = !value?.near_misses.length;
  drawList($("misses"), "miss", value?.near_misses ?? [], keyOf, drawMiss);
  const byVideo = new Map(value?.videos.map((video) => [video.digest, []]));
  bouts().forEach((bout, index) => byVideo.get(bout.digest).push([bout, index]));
  drawList($("lanes"), "lane", value?.videos ?? [], (video) => video.digest, (lane, video) => drawLane(lane, video, byVideo.get(video.digest)));
});

watch(["count", "only", "open"], () => {
  for (const button of $("lanes").getElementsByClassName("bout")) button.ariaCurrent = isOpen(button.moment);
});

$("count").onsubmit = (event) => {
  event.preventDefault();
  go(Object.fromEntries(Object.entries(FIELDS).map(([name, id]) => [name, $(id).value.trim()])));
  update({ counting: { ...state.counting }, message: null }); // Even the same question is asked anew.
};
$("behaviours").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("count").requestSubmit();
};
$("threshold").oninput = () => ($("level").value = Number($("threshold").value).toFixed(2));
$("threshold").onchange = () => go({ threshold: Number($("threshold").value) }, true);
$("tables").onclick = attempt(() => save("tables", state.count.value));
