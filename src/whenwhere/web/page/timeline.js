// The timeline under the player: the relevance curve, the moment's handles, and the strip of the whole video.

import { $, clamp, clock, percent } from "./dom.js";
import * as media from "./media.js";
import { onOpen, openAt, setEnd, showEnd } from "./player.js";
import { state, watch } from "./store.js";

const MARGIN = 10; // Seconds shown on each side of a moment.
const SHORTEST = 0.01; // Seconds that stay between the handles in a drag, until they snap to frames.
let view = [0, 1], framed, isDragging = false;

const along = (seconds) => (seconds - view[0]) / (view[1] - view[0]);

function frame(start, end) {
  view = [Math.max(0, start - MARGIN), Math.min(state.facts.duration, end + MARGIN)];
  drawCurves();
}

function drawCurves() {
  const duration = state.facts?.duration ?? 1;
  plot($("curve"), view);
  plot($("whole"), [0, duration]);
  Object.assign($("view").style, { left: percent(view[0] / duration), right: percent(1 - view[1] / duration) });
}

/** Each column shows the best of its steps, so that no peak is lost in a long video. */
function plot(canvas, [start, end]) {
  const width = (canvas.width = canvas.clientWidth * devicePixelRatio);
  const height = (canvas.height = canvas.clientHeight * devicePixelRatio);
  const { edges, scores } = (state.facts && state.curve) || { scores: [] };
  const columns = new Float32Array(canvas.width).fill(-1), x = (seconds) => (width * (seconds - start)) / (end - start);
  scores.forEach((score, step) => {
    const first = Math.floor(x(edges[step])), last = Math.min(width, Math.max(first + 1, Math.floor(x(edges[step + 1]))));
    for (let column = Math.max(0, first); column < last; column++) columns[column] = Math.max(columns[column], score);
  });
  const pen = canvas.getContext("2d");
  pen.fillStyle = getComputedStyle(canvas).color;
  columns.forEach((score, column) => {
    pen.globalAlpha = 0.35 + 0.55 * score;
    if (score >= 0) pen.fillRect(column, height, 1, -1 - 0.9 * height * score);
  });
}

watch(["open", "facts", "curve"], (changed) => {
  const { open, facts } = state;
  if (!facts) return drawCurves();
  if (framed !== open.origin) frame(open.start, open.end);
  else if (changed.has("curve")) drawCurves();
  else if (!isDragging && (open.start <= view[0] || open.end >= view[1])) frame(open.start, open.end);
  framed = open.origin;
  for (const [id, seconds] of [["in", open.start], ["out", open.end], ["overview", open.start]]) {
    Object.assign($(id), { ariaValueMax: facts.duration, ariaValueNow: seconds, ariaValueText: clock(seconds) });
  }
});

/** What changes as the video plays. The view widens to keep the playhead in it. */
export function drawTimeline() {
  if (!state.facts) return;
  const { start, end } = state.open, seconds = media.now();
  if (!isDragging && (seconds < view[0] || seconds > view[1])) frame(Math.min(start, seconds), Math.max(end, seconds));
  $("playhead").style.left = percent(along(seconds));
  Object.assign($("span").style, { left: percent(along(start)), right: percent(1 - along(end)) });
}

function shareOf(element, event) {
  const { left, width } = element.getBoundingClientRect();
  return clamp((event.clientX - left) / width, 0, 1);
}

const snap = onOpen(async (frameAt, which) => {
  const seconds = state.open[which], [before, after] = await frameAt(seconds);
  const isLater = which === "start" ? after < state.open.end && after - seconds < seconds - before : before <= state.open.start || after - seconds < seconds - before;
  setEnd(which, isLater ? after : before);
  showEnd(which);
});

$("timeline").onpointerdown = (down) => {
  const which = { in: "start", out: "end" }[down.target.id];
  const under = (event) => view[0] + shareOf($("timeline"), event) * (view[1] - view[0]);
  const grip = which ? state.open[which] - under(down) : 0;
  let hasMoved = false;
  media.pause();
  if (which) showEnd(which);
  else media.seek(under(down));
  isDragging = true;
  $("timeline").setPointerCapture(down.pointerId);
  $("timeline").onpointermove = (event) => {
    if (!state.facts) return;
    if (!which) return media.seek(under(event));
    const [low, high] = which === "start" ? [view[0], state.open.end - SHORTEST] : [state.open.start + SHORTEST, view[1]];
    setEnd(which, clamp(under(event) + grip, low, high));
    showEnd(which);
    hasMoved = true;
  };
  $("timeline").onlostpointercapture = () => {
    [$("timeline").onpointermove, isDragging] = [null, false];
    if (hasMoved) snap(which);
  };
};

/** Start a new moment elsewhere in the video, for the same sentence. */
export function lookAt(seconds) {
  const { list } = state.open.origin;
  openAt({ ...state.open, duration: state.facts.duration }, seconds, { list: list === "kept" ? "library" : list });
}

$("overview").onclick = (event) => lookAt(shareOf($("overview"), event) * state.facts.duration);
new ResizeObserver(drawCurves).observe($("timeline"));
