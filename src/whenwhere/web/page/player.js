// The open moment: opening it, trimming it, and boxing its subject.

import { filtersOf } from "./address.js";
import { $, clamp, clock, queue, spanOf } from "./dom.js";
import { ROUNDING, frameAt } from "./frames.js";
import * as media from "./media.js";
import { attempt, say } from "./messages.js";
import { ask, latestOnly, selection } from "./server.js";
import { isSameEvent } from "./spans.js";
import { state, update, watch } from "./store.js";

const GLIMPSE_SECONDS = 4; // The length of a moment that the user starts from a bare time.
const curves = latestOnly(), tubes = latestOnly(), inTurn = queue();

/**
 * Put a moment in the player. `origin` says where it came from: `{ list, index }`, with `id` for a kept moment.
 * Each opening has an `origin` object of its own, by which late answers know that they are late.
 */
export async function open(moment, from, plays = true) {
  const { digest, name, query, start, end, score = 0, isSaid } = moment;
  const { image, exclude, region } = from.list === "search" ? filtersOf(state.asked) : { region: moment.region ?? undefined };
  const origin = { ...from, moment }, isSameVideo = digest === state.open?.digest;
  media.pause();
  if (!isSameVideo) media.load(null);
  update({ open: { digest, name, query, start, end, score, region, image, exclude, isSaid, origin }, trouble: "" });
  if (!isSameVideo) update({ facts: null, curve: null });
  tubes(null);
  const begin = () => {
    media.seek(start);
    if (plays) media.play();
  };
  if (state.facts) begin();
  // Asked even of the video that is playing, since its file may have changed.
  const facts = await ask(`videos/${digest}?${new URLSearchParams({ name })}`).catch((error) => error);
  if (state.open?.origin !== origin) return;
  if (facts instanceof Error) {
    media.load(null);
    return update({ facts: null, trouble: facts.message });
  }
  if (state.facts) return;
  update({ facts });
  media.load({ digest, duration: facts.duration, direct: facts.direct });
  begin();
}

/** Open a few seconds around a time. The video has `digest`, `name`, `duration` and `query`. */
export function openAt(video, seconds, from) {
  const start = Math.floor(clamp(seconds - GLIMPSE_SECONDS / 2, 0, Math.max(0, video.duration - GLIMPSE_SECONDS)));
  return open({ ...video, start, end: Math.min(video.duration, start + GLIMPSE_SECONDS), score: 0 }, from, false);
}

export function close() {
  media.load(null);
  tubes(null);
  update({ open: null, facts: null, curve: null, trouble: "" });
}

export const isOpen = (moment) => Boolean(state.open) && isSameEvent(moment, { ...state.open.origin.moment, query: state.open.query });
export const edit = (changes) => update({ open: { ...state.open, ...changes } });

/** A handler that runs after those before it, since some wait for frame times, unless the moment is closed by then. */
export const onOpen = (action) => attempt(async (...given) => {
  const origin = state.open?.origin;
  const isStillOpen = () => origin && state.open?.origin === origin && state.facts;
  const frame = async (seconds) => {
    const edges = await frameAt(state.open.digest, state.facts.duration, seconds);
    if (isStillOpen()) return edges;
    throw new DOMException("", "AbortError");
  };
  await inTurn(() => isStillOpen() && action(frame, ...given)).catch((error) => {
    if (error.name !== "AbortError") throw error;
  });
});

/** Move one end. If it passes the other, the moment keeps its length and goes with it. */
export function setEnd(which, seconds) {
  const { start, end } = state.open, rounded = (time) => Number(clamp(time, 0, state.facts.duration).toFixed(3));
  if (which === "start") edit({ start: rounded(seconds), end: seconds < end ? end : rounded(seconds + end - start), isTrimmed: true });
  else edit({ start: seconds > start ? start : rounded(seconds - end + start), end: rounded(seconds), isTrimmed: true });
}

/** The playhead's frame becomes the moment's first, or its last. */
export const markEnd = onOpen(async (frame, which) => {
  const [start, end] = await frame(media.now());
  setEnd(which, which === "start" ? start : end);
});

/** Show the frame at one end of the moment. */
export const showEnd = (which) => media.seek(which === "start" ? state.open.start : media.justBefore(state.open.end));

/** Move the playhead, or with `which` an end, by one frame or by one second. */
export const step = onOpen(async (frame, direction, bySecond, which) => {
  media.pause();
  const from = which ? { start: state.open.start, end: media.justBefore(state.open.end) }[which] : media.now();
  const [start, end] = await frame(from);
  const next = await frame(bySecond ? from + direction : direction > 0 ? end : start - ROUNDING);
  if (!which) return media.seek(bySecond ? from + direction : next[0]);
  const isInside = which === "start" ? next[0] < state.open.end : next[1] > state.open.start;
  if (isInside) setEnd(which, next[which === "start" ? 0 : 1]);
  showEnd(which);
});

export const togglePlay = onOpen(() => (media.isPlaying() ? media.pause() : media.play()));

/** Find the subject's tube, and return it. A result that the user has not trimmed takes the tube's finer ends. */
export async function findTube() {
  const asked = state.open;
  if (!asked.query || asked.isSaid) throw new Error("Boxes need a sentence that names the subject.");
  say("Finding the subject…");
  const outcome = await tubes("boxes", selection(asked));
  if (state.message?.text === "Finding the subject…") update({ message: null });
  if (!outcome) return null;
  if (outcome.error) throw new Error(outcome.error);
  const { start, end, boxes } = outcome.value;
  if (!boxes.length) throw new Error("The subject was not seen in this moment.");
  const isUntouched = asked.origin.list === "search" && !state.open.isTrimmed && !asked.isLabelled;
  edit({ tube: { start, end, boxes }, ...(isUntouched && { start, end }) });
  if (state.facts) media.seek(clamp(media.now(), start, media.justBefore(end)));
  return outcome.value;
}

let drawn; // What the curve on show is of.
watch(["open", "labels", "adaptation", "asked"], async (changed) => {
  const { digest, query, image, exclude, region } = state.open?.isSaid ? {} : (state.open ?? {});
  const asked = { query, image, exclude, region, fast: Boolean(state.asked.fast) }, about = JSON.stringify([digest, asked]);
  if (about === drawn && !changed.has("labels") && !changed.has("adaptation")) return;
  if (about !== drawn) update({ curve: null });
  drawn = about;
  const outcome = await curves(query || image ? `videos/${digest}/relevance` : null, asked);
  if (outcome) update({ curve: outcome.value ?? null });
});

watch(["open", "facts"], () => {
  const { open: moment, facts } = state;
  $("title").textContent = moment?.name ?? "";
  $("player").classList.toggle("empty", !moment);
  $("controls").disabled = $("controls").inert = !facts;
  $("times").value = moment ? `${spanOf(moment)} (${(moment.end - moment.start).toFixed(1)} s)` : "";
  if (facts) $("overlay").setAttribute("viewBox", `0 0 ${facts.width} ${facts.height}`);
});

function hint() {
  if (state.trouble) return state.trouble;
  if (!state.open) return state.mode === "count" ? "Count, then click a bout to watch and correct it." : "Search, then pick a result.";
  return media.isConverting() ? "Converting this stretch for the browser…" : "";
}

const setText = (id, text) => $(id).textContent === text || ($(id).textContent = text);

/** What changes as the video plays. */
export function drawPlayer() {
  const seconds = media.now(), tube = state.open?.tube;
  setText("hint", hint());
  setText("play", media.isPlaying() ? "Pause" : "Play");
  setText("now", state.facts ? clock(seconds, 2) : "");
  const isBoxed = tube && media.isShowing() && seconds < Math.min(tube.end, state.open.end) - ROUNDING / 2;
  const [, x, y, right, bottom] = (isBoxed && tube.boxes.findLast(([time]) => time <= seconds + ROUNDING)) || [0, 0, 0, 0, 0];
  for (const [name, value] of Object.entries({ x, y, width: right - x, height: bottom - y })) $("box").setAttribute(name, value);
}

$("play").onclick = $("screen").onclick = togglePlay;
$("set-in").onclick = () => markEnd("start");
$("set-out").onclick = () => markEnd("end");
$("track").onclick = onOpen(() => void attempt(findTube)());
