// Which labels and results are about the same event. The server's rules are in store/library_labels.py.

import { state } from "./store.js";

const SAME_EVENT = 0.5;
const folded = (sentence) => sentence.toUpperCase().toLowerCase();
const length = ({ start, end }) => end - start;

export const isSameSentence = (one, other) => folded(one) === folded(other);

function shared(one, other) {
  if (one.digest !== other.digest || !isSameSentence(one.query, other.query)) return 0;
  return Math.min(one.end, other.end) - Math.max(one.start, other.start);
}

export const isSameEvent = (one, other) => shared(one, other) >= SAME_EVENT * Math.max(length(one), length(other));

/** "right" or "wrong" if labels cover most of the moment, and otherwise "". */
export function verdictOn(moment) {
  if (moment.isSaid) return ""; // Labels are about pictures.
  return state.labels.findLast((label) => shared(label, moment) >= SAME_EVENT * length(moment))?.verdict ?? "";
}

export const keyOf = ({ digest, query, start, end }) => `${digest} ${start} ${end} ${query}`;

export const PROBLEMS = {
  offline: "offline",
  changed: "changed since indexing",
  missing: "moved or deleted",
  removed: "no longer in the library",
};
