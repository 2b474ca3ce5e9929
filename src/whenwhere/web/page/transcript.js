// The open video's transcript, with the moment's words marked and the playhead's line in view.

import { $, clock, drawList } from "./dom.js";
import * as media from "./media.js";
import { onOpen } from "./player.js";
import { ask } from "./server.js";
import { state, update, watch } from "./store.js";

const pane = $("transcript");
const textOf = (words) => words.map(([text]) => text).join("");
let digest, spoken;

watch(["open", "library"], async (changed) => {
  if (state.open?.digest === digest && !changed.has("library")) return;
  if (state.open?.digest !== digest) update({ transcript: [] });
  const asked = (digest = state.open?.digest);
  const transcript = digest && state.library?.transcripts ? await ask(`videos/${digest}/transcript`).catch(() => []) : [];
  if (asked === digest) update({ transcript });
});

function drawLine(line, words, index) {
  const isInside = ([, start, end]) => (start + end) / 2 >= state.open.start && (start + end) / 2 < state.open.end;
  const [first, last] = [words.findIndex(isInside), words.findLastIndex(isInside) + 1];
  const drawn = [digest, first, last, words.length].join();
  if (line.drawn === drawn) return;
  const mark = Object.assign(document.createElement("mark"), { textContent: textOf(words.slice(first, last)) });
  line.replaceChildren(...(last ? [textOf(words.slice(0, first)), mark, textOf(words.slice(last))] : [textOf(words)]));
  Object.assign(line, { drawn, title: clock(words[0][1]), tabIndex: last || !index ? 0 : -1 });
  line.onclick = onOpen(() => media.seek(words[0][1]));
}

watch(["transcript", "open"], () => {
  const lines = state.open ? state.transcript : [];
  pane.hidden = !lines.length;
  drawList(pane, "line", lines.map((words, index) => ({ words, index })), (line) => line.index, (element, line) => drawLine(element, line.words, line.index));
});

/** What changes as the video plays. */
export function drawTranscript() {
  const seconds = media.now(), line = pane.children[state.transcript.findLastIndex(([[, start]]) => start <= seconds + 0.01)];
  if (line === spoken) return;
  spoken?.classList.remove("spoken");
  (spoken = line)?.classList.add("spoken");
  if (line) pane.scrollTop = line.offsetTop - pane.clientHeight / 3;
}
