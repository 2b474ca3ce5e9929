// The results of a search, as cards.

import { PAGE_SIZE, go } from "./address.js";
import { $, drawList, fill, plural, spanOf } from "./dom.js";
import { isOpen, open } from "./player.js";
import { PROBLEMS, isSameSentence, keyOf, verdictOn } from "./spans.js";
import { state, watch } from "./store.js";

const MAX_TOP = 1000; // The most that the server gives.

/** The results, and after them the moments that were marked wrong for this sentence. */
export function listed() {
  const { value } = state.search;
  if (!value) return [];
  if (value.spoken) return value.moments.map((moment) => ({ ...moment, isSaid: true }));
  const isOwn = (label) => label.verdict === "wrong" && label.state === "ready" && isSameSentence(label.query, value.query);
  const wrong = state.asked.order === "best" ? state.labels.filter(isOwn) : [];
  return [...value.moments.filter((moment) => verdictOn(moment) !== "wrong"), ...wrong];
}

function summary() {
  const { phase, value, error } = state.search;
  const isIndexing = state.jobs.some((job) => job.kind === "index" && job.state === "running");
  const videos = plural(state.library?.videos.length ?? 0, "video");
  if (phase === "failed") return error;
  if (phase === "running") return "Searching…";
  if (phase === "idle") {
    if (isIndexing) return `Indexing: ${videos} so far. You can search meanwhile.`;
    return !state.library ? "" : state.library.videos.length ? `${videos} to search.` : "There are no videos to search.";
  }
  const soFar = isIndexing ? ` in the ${videos} indexed so far` : "";
  if (state.asked.order === "unsure") {
    return value.moments.length ? "Label these to teach it." : `No unlabelled moments${soFar}.`;
  }
  const matches = listed().filter((moment) => moment.score >= value.threshold).length;
  if (!matches) return `Nothing matches well${soFar}.${value.moments.length ? " These come nearest." : ""}`;
  const isCapped = value.more && value.moments.at(-1).score >= value.threshold;
  const limit = isCapped && state.asked.top >= MAX_TOP ? ". Count finds them all" : "";
  return `${isCapped ? "At least " : ""}${plural(matches, "match", "matches")}${soFar}${limit}`;
}

function applied() {
  const { exclude, folder, region, image } = state.asked;
  const named = (id, value) => [...$(id).options].find((option) => option.value === value)?.text ?? value;
  const parts = [
    exclude && `without “${exclude}”`,
    folder && `in ${named("folder", folder)}`,
    region && `${named("region", region)} of the frame`,
    image && "like the picture",
  ];
  return parts.filter(Boolean).join(", ");
}

function drawCard(card, moment, index, states) {
  const verdict = verdictOn(moment), problem = PROBLEMS[states.get(moment.digest)];
  const still = `api/videos/${moment.digest}/thumbnail?start=${moment.start}&end=${moment.end}`;
  const image = card.querySelector("img");
  if (problem) image.removeAttribute("src");
  else if (image.getAttribute("src") !== still) image.src = still;
  const badge = { right: "✓ right", wrong: "✗ wrong" }[verdict] ?? problem ?? "";
  const [, folder = "", file] = moment.name.match(/^(?:(.*)\/)?(.*)$/s);
  fill(card, { b: file, ".name": folder && `in ${folder}`, ".when": spanOf(moment), time: (moment.clock ?? "").replace("T", " ").replace(/\.\d+/, "").replace(/(Z|\+00:00)$/, " UTC"), ".badge": badge, q: moment.text ?? "" });
  card.querySelector("meter").value = moment.score;
  card.title = verdict ? `Marked ${verdict}` : `Score ${moment.score.toFixed(2)}`;
  card.dataset.verdict = verdict;
  card.classList.toggle("weak", moment.score < state.search.value.threshold);
  card.ariaCurrent = isOpen(moment);
  card.onclick = () => open(moment, { list: "search", index });
}

watch(["search", "asked", "labels", "open", "library", "jobs"], () => {
  const { phase, value } = state.search;
  $("summary").textContent = summary();
  $("summary").classList.toggle("error", phase === "failed");
  $("applied").textContent = applied() && `Filtered: ${applied()}.`;
  $("filters").classList.toggle("on", Boolean(applied()));
  $("order").value = state.asked.order;
  $("order").hidden = phase === "idle" || !state.asked.query || Boolean(value?.spoken);
  $("more").hidden = !value?.more || state.asked.top >= MAX_TOP;
});

watch(["search", "labels", "open", "library"], () => {
  const states = new Map(state.library?.videos.map((video) => [video.digest, video.state]));
  for (const video of state.library?.videos ?? []) if (video.state === "ready") states.set(video.digest, "ready");
  drawList($("results"), "result", listed(), keyOf, (...given) => drawCard(...given, states));
});

$("more").onclick = () => go({ top: Math.min(MAX_TOP, Math.max(2 * state.asked.top, PAGE_SIZE)) }, true);
