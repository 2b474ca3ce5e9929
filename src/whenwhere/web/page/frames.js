// When a video's frames start and end. Rates vary, so the server lists them, a block at a time.

import { ask } from "./server.js";

export const ROUNDING = 0.001; // Times are rounded to this many seconds.
const BLOCK_SECONDS = 60;
const blocks = new Map();

/** The [start, end] of the frame that is on show at a time. */
export async function frameAt(digest, duration, seconds) {
  const time = Math.max(0, Math.min(seconds + ROUNDING / 2, duration - 2 * ROUNDING));
  const start = BLOCK_SECONDS * Math.floor(time / BLOCK_SECONDS);
  const path = `videos/${digest}/frames?start=${start}&end=${start + BLOCK_SECONDS}`;
  if (!blocks.has(path)) blocks.set(path, await ask(path));
  const edges = blocks.get(path);
  const index = Math.min(edges.length - 2, Math.max(0, edges.findLastIndex((edge) => edge <= time)));
  return edges.slice(index, index + 2);
}
