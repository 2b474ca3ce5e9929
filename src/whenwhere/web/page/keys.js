// The keyboard. No key does anything but type while the focus is in a field.

import { bouts } from "./count.js";
import { $ } from "./dom.js";
import { keep } from "./kept.js";
import { label } from "./labels.js";
import { isOpen, markEnd, open, step, togglePlay } from "./player.js";
import { listed } from "./results.js";
import { verdictOn } from "./spans.js";
import { state } from "./store.js";
import { undo } from "./sync.js";
import { lookAt } from "./timeline.js";

const LEAP = 0.05; // The share of the whole video that an arrow key moves along its strip.

/** Open the next or the previous result. Labelling reorders a search, so the next is then its first unlabelled one. */
function go(direction) {
  const items = state.mode === "count" ? bouts() : listed(), { origin, isLabelled } = state.open ?? {};
  const at = items.findIndex(isOpen), was = origin?.list === state.mode ? (origin.index ?? 0) : 0;
  let index = at >= 0 ? at + direction : direction > 0 ? was : was - 1;
  if (isLabelled && direction > 0 && state.mode === "search") index = items.findIndex((item) => !verdictOn(item) && !isOpen(item));
  if (!items[index]) return;
  open(items[index], { list: state.mode, index });
  document.querySelectorAll(state.mode === "count" ? ".bout" : ".result")[index].focus();
}

function sideways(direction, { target, shiftKey }) {
  if (target.id !== "overview") return step(direction, shiftKey, { in: "start", out: "end" }[target.id]);
  const { start, end } = state.open;
  lookAt((start + end) / 2 + direction * Math.max(end - start, LEAP * state.facts.duration));
}

const KEYS = [
  ["/", "Type a search", { "/": () => $(state.mode === "count" ? "behaviours" : "query").select() }],
  ["↓ ↑", "Next and previous result or bout", { arrowdown: () => go(1), arrowup: () => go(-1) }],
  ["Space", "Play and pause", { " ": togglePlay }],
  ["← →", "Step a frame, or with Shift a second. On a handle, move it", {
    arrowleft: (event) => sideways(-1, event), arrowright: (event) => sideways(1, event),
  }],
  ["I O", "Make this frame the first, or the last", { i: () => markEnd("start"), o: () => markEnd("end") }],
  ["R W", "Right, wrong", { r: () => label("right"), w: () => label("wrong") }],
  ["K", "Keep", { k: keep }],
  ["B", "Box the subject", { b: () => $("track").click() }],
  ["Ctrl+Z", "Undo a label or a removal", {}],
  ["Esc", "Leave a field, so that these keys work", {}],
];
const ACTIONS = Object.assign({}, ...KEYS.map(([, , actions]) => actions));

for (const [keys, meaning] of KEYS) {
  $("keys").append(...[["dt", keys], ["dd", meaning]].map(([tag, textContent]) => Object.assign(document.createElement(tag), { textContent })));
}

// Space presses a button that was reached with Tab, but plays after one was clicked.
let isTabbing = false;
addEventListener("pointerdown", () => (isTabbing = false));

addEventListener("keydown", (event) => {
  const key = event.key?.toLowerCase(), { target } = event;
  isTabbing ||= key === "tab";
  if (event.isComposing || event.altKey) return;
  if (key === "escape" && $("filters").open) {
    $("filters").open = false;
    return $("filters").firstElementChild.focus();
  }
  if (target.matches("input:not([type=checkbox]), select, textarea")) {
    const leaves = key === "escape" || (key === "arrowdown" && target.id === "query");
    if (!leaves) return;
    event.preventDefault();
    const current = document.querySelector(".result[aria-current=true]");
    if (key === "arrowdown" && !current) return go(1);
    return state.mode === "search" && current && target.id === "query" ? current.focus() : target.blur();
  }
  if (key === " " && target.matches("input, summary, button:not(.result, .bout)") && (isTabbing || !state.open)) return;
  if (key === " " && target.matches(".result:not([aria-current=true]), .bout:not([aria-current=true])") && isTabbing) return;
  const action = event.ctrlKey || event.metaKey ? key === "z" && !event.shiftKey && undo : ACTIONS[key];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("arrow")) action(event);
});
