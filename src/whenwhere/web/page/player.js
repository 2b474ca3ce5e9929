// The player: the picture, the box over it, and the timeline with its handles.

import { $, ask, attempt, clamp, clock, say } from "./shared.js";

const MARGIN = 10; // Seconds shown on each side of a moment.
const PREVIEW_SECONDS = 120; // The most that is converted at once.
const video = $("video");

export let moment = null; // A copy of the open moment, which the handles change.
let facts, curve, view, converted, stopAtEnd;

const now = () => video.currentTime + (converted?.[0] ?? 0);
const along = (seconds) => (seconds - view[0]) / (view[1] - view[0]);
const percent = (share) => `${100 * clamp(share, 0, 1)}%`;

export async function open(chosen, asked, play = true) {
  const opening = (moment = structuredClone(chosen));
  $("controls").disabled = true;
  video.pause();
  say("");
  const scores = asked.query || asked.image ? ask(`videos/${chosen.id}/curve`, asked) : [];
  const loaded = await Promise.all([ask(`videos/${chosen.id}`), scores]);
  if (moment !== opening) return;
  [facts, curve] = loaded;
  converted = null;
  if (facts.direct) video.src = `api/videos/${moment.id}/media`;
  $("overlay").setAttribute("viewBox", `0 0 ${facts.width} ${facts.height}`);
  $("hint").hidden = true;
  $("controls").disabled = false;
  frame();
  seek(moment.start);
  if (play) togglePlay();
}

function frame() {
  view = [Math.max(0, moment.start - MARGIN), Math.min(facts.duration, moment.end + MARGIN)];
  plot($("curve"), view);
  plot($("whole"), [0, facts.duration]);
  Object.assign($("view").style, { left: percent(view[0] / facts.duration), right: percent(1 - view[1] / facts.duration) });
}

function seek(seconds) {
  if (!facts.direct && !(converted && seconds >= converted[0] && seconds <= converted[1])) {
    const start = Math.max(view[0], Math.floor(seconds - MARGIN));
    converted = [start, Math.min(view[1], start + PREVIEW_SECONDS)];
    video.src = `api/videos/${moment.id}/preview?start=${converted[0]}&end=${converted[1]}`;
    const notice = "Converting this stretch for the browser…";
    say(notice);
    video.addEventListener("canplay", () => $("status").textContent === notice && say(""), { once: true });
  }
  video.currentTime = seconds - (converted?.[0] ?? 0);
}

function togglePlay() {
  if (!video.paused) return video.pause();
  if (video.ended || Math.abs(now() - moment.end) < 2 / facts.rate + 0.05) seek(moment.start);
  stopAtEnd = now() < moment.end;
  video.play().catch(() => {}); // A newer choice interrupts it, or the error handler below takes over.
}

function setEnd(which, seconds) {
  const step = 1 / facts.rate;
  const [low, high] = which === "start" ? [view[0], moment.end - step] : [moment.start + step, view[1]];
  moment[which] = Number(clamp(Math.round(seconds / step) * step, low, high).toFixed(3));
}

function plot(canvas, [start, end]) {
  const width = (canvas.width = canvas.clientWidth * devicePixelRatio);
  const height = (canvas.height = canvas.clientHeight * devicePixelRatio);
  const pen = canvas.getContext("2d");
  const secondAt = (x) => Math.min(curve.length - 1, Math.floor(start + ((end - start) * x) / width));
  pen.fillStyle = getComputedStyle(canvas).color;
  for (let x = 0; x < width && curve.length; x++) {
    const score = Math.max(...curve.slice(secondAt(x), Math.max(secondAt(x) + 1, secondAt(x + 1))));
    pen.globalAlpha = 0.35 + 0.55 * score;
    pen.fillRect(x, height, 1, -1 - 0.9 * height * score);
  }
}

function draw() {
  requestAnimationFrame(draw);
  if ($("controls").disabled) return;
  const seconds = now();
  // On a busy machine the video can run to its own end between two draws.
  if ((!video.paused || video.ended) && stopAtEnd && seconds >= moment.end - 1 / facts.rate) {
    stopAtEnd = false;
    video.pause();
    seek(Math.max(moment.start, moment.end - 1 / facts.rate));
  }
  $("play").textContent = video.paused ? "Play" : "Pause";
  $("playhead").style.left = percent(along(seconds));
  Object.assign($("span").style, { left: percent(along(moment.start)), right: percent(1 - along(moment.end)) });
  $("times").value = `${clock(moment.start)} – ${clock(moment.end)} (${(moment.end - moment.start).toFixed(1)} s)`;
  $("in").ariaValueNow = moment.start;
  $("out").ariaValueNow = moment.end;
  const box = seconds < moment.end && moment.boxes.findLast(([time]) => time <= seconds + 0.02);
  const [, x, y, right, bottom] = box || [0, 0, 0, 0, 0];
  for (const [name, value] of Object.entries({ x, y, width: right - x, height: bottom - y })) $("box").setAttribute(name, value);
}

function shareOf(element, event) {
  const { left, width } = element.getBoundingClientRect();
  return clamp((event.clientX - left) / width, 0, 1);
}

$("timeline").onpointerdown = (down) => {
  const which = { in: "start", out: "end" }[down.target.id];
  const under = (event) => view[0] + shareOf($("timeline"), event) * (view[1] - view[0]);
  const grip = which ? moment[which] - under(down) : 0;
  const drag = (event) => {
    if (which) setEnd(which, under(event) + grip);
    seek(which ? moment[which] : under(event));
  };
  video.pause();
  $("timeline").setPointerCapture(down.pointerId);
  $("timeline").onpointermove = drag;
  $("timeline").onlostpointercapture = () => {
    $("timeline").onpointermove = null;
    if (which && (moment.start === view[0] || moment.end === view[1])) frame();
  };
  drag(down);
};

$("overview").onclick = (event) => {
  const start = Math.floor(clamp(shareOf($("overview"), event) * facts.duration - 2, 0, Math.max(0, facts.duration - 4)));
  moment = { ...moment, start, end: Math.min(facts.duration, start + 4), score: 0, boxes: [] };
  frame();
  seek(start);
};

$("play").onclick = video.onclick = () => $("controls").disabled || togglePlay();

export async function track() {
  const tracked = moment;
  say("Finding the subject…");
  tracked.boxes = (await ask("boxes", tracked)).boxes;
  say("");
  if (moment === tracked) seek(clamp(now(), tracked.boxes[0][0], tracked.end - 1 / facts.rate));
}
$("track").onclick = attempt(track);

video.onerror = () => {
  if (!facts.direct) return say("This stretch could not be played.", true);
  facts.direct = false;
  seek(moment.start);
  togglePlay();
};

addEventListener("keydown", (event) => {
  if ($("controls").disabled || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const handle = { in: "start", out: "end" }[event.target.id];
  const step = (frames) => {
    video.pause();
    if (handle) setEnd(handle, moment[handle] + frames / facts.rate);
    seek(handle ? moment[handle] : clamp(now() + frames / facts.rate, ...view));
  };
  const action = {
    " ": togglePlay,
    i: () => setEnd("start", now()),
    o: () => setEnd("end", now()),
    k: () => $("keep").click(),
    arrowleft: () => step(-1),
    arrowright: () => step(1),
  }[event.key.toLowerCase()];
  if (action) event.preventDefault();
  action?.();
});
addEventListener("resize", () => $("controls").disabled || frame());
draw();
