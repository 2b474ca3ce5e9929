// Playing a video by its own clock. One that browsers cannot play comes as converted chunks, and of the two <video>
// elements one plays a chunk while the other loads the next. The playhead changes too often to be in the store.

import { all, clamp } from "./dom.js";
import { ROUNDING } from "./frames.js";
import { ask } from "./server.js";
import { state, update } from "./store.js";

const CHUNK_SECONDS = 15; // Short enough to convert while the user waits, and long enough that joins are rare.
const DRAW_SECONDS = 1 / 15; // Playing stops this early, since browsers draw ahead of their clock.
const SETTLE_MS = 100; // If Chromium seeks as it pauses, it can leave the frame at which it paused on the screen.

let [front, back] = all("video");
let source = null; // { digest, duration, direct }
let time = 0, playing = false, stopsAtEnd = false;
let settling;
let isPlaced = false; // Whether the front element has been sent to `time`.

export const isPlaying = () => playing;
export const isShowing = () => isPlaced && !front.seeking && front.readyState >= front.HAVE_CURRENT_DATA;
export const isConverting = () => Boolean(source) && !source.direct && !front.readyState;
/** A time within the last frame before an end. */
export const justBefore = (end) => end - 2 * ROUNDING;

export function now() {
  if (playing && isPlaced) time = Math.max(time, front.chunk.start + front.currentTime - ROUNDING);
  return time;
}

/** Start on another video, or with null on none. */
export function load(next) {
  if (next?.digest === source?.digest) return;
  [source, playing, isPlaced] = [next, false, false];
  for (const element of [front, back]) {
    element.chunk = null;
    element.removeAttribute("src");
    element.load();
  }
}

export function seek(seconds) {
  time = clamp(seconds, 0, justBefore(source.duration));
  stopsAtEnd &&= time < state.open.end;
  place();
}

export function pause() {
  if (!playing) return;
  now();
  playing = false;
  seek(time); // A paused element may show a frame other than that of its clock.
}

/** From inside the moment it plays to the moment's end, and from that end it starts again. */
export function play() {
  const { start, end } = state.open;
  if (Math.abs(time - end) < DRAW_SECONDS || time > source.duration - DRAW_SECONDS) time = start;
  [playing, stopsAtEnd] = [true, time < end];
  place();
}

function chunkAt(seconds) {
  const { digest, duration, direct } = source;
  if (direct) return { url: `api/videos/${digest}/media`, start: 0, end: duration };
  const last = Math.max(0, Math.ceil((duration - 1) / CHUNK_SECONDS) - 1); // It takes in any last fraction of a second.
  const number = Math.min(last, Math.floor(seconds / CHUNK_SECONDS));
  const [start, end] = [number * CHUNK_SECONDS, number === last ? duration : (number + 1) * CHUNK_SECONDS];
  return { url: `api/videos/${digest}/preview?start=${start}&end=${end}`, start, end };
}

function fetchInto(element, chunk) {
  if (element.chunk?.url !== chunk.url) Object.assign(element, { chunk, src: chunk.url });
}

function place() {
  const chunk = chunkAt(time);
  clearTimeout(settling);
  isPlaced = false;
  if (back.chunk?.url === chunk.url) [front, back] = [back, front];
  // While one chunk is converted no other is asked for, so that dragging does not start dozens.
  if (!front.chunk || front.readyState) fetchInto(front, chunk);
  back.pause();
  [front.hidden, back.hidden] = [false, true];
  if (!front.readyState || front.chunk.url !== chunk.url) return;
  if (!playing && !front.paused) {
    front.pause();
    settling = setTimeout(() => source && place(), SETTLE_MS);
    return;
  }
  const wanted = time - chunk.start + ROUNDING;
  if (!playing || Math.abs(front.currentTime - wanted) > 2 * ROUNDING) front.currentTime = wanted;
  isPlaced = true;
  if (!playing) return;
  front.play().catch((error) => error.name === "NotAllowedError" && pause());
  if (chunk.end < (stopsAtEnd ? state.open.end : source.duration)) fetchInto(back, chunkAt(chunk.end));
}

/** Stop at the end, or go on to the next chunk. */
export function tick() {
  if (!playing || !isPlaced || !state.open) return;
  const stop = stopsAtEnd ? state.open.end : source.duration;
  const reached = front.ended ? Math.max(now(), front.chunk.end) : now();
  if (reached >= stop - DRAW_SECONDS) {
    playing = false;
    seek(justBefore(stop));
  } else if (reached >= front.chunk.end) seek(front.chunk.end);
}

async function fail(element) {
  const failed = source;
  element.chunk = null;
  if (element !== front || !failed) return;
  isPlaced = false;
  const refusal = await ask(`videos/${failed.digest}`).then(() => "", (error) => error.message);
  if (source !== failed) return;
  if (source.direct && !refusal) {
    source.direct = false;
    return place();
  }
  load(null);
  update({ facts: null, trouble: refusal || "This stretch of the video cannot be played." });
}

for (const element of [front, back]) {
  element.onloadedmetadata = () => element === front && source && place();
  element.ontimeupdate = element.onended = tick; // A hidden tab does not draw, but it still gets these.
  element.onerror = () => fail(element);
}
