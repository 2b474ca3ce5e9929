// The list of kept moments. It lives in the browser, one for each library, and exports as one timeline.

import { open } from "./player.js";
import { $, attempt, clock, copyOf, download, nameOf } from "./shared.js";

let key, kept = [];

export function load(library) {
  key = `whenwhere kept ${library.folder}`;
  kept = JSON.parse(localStorage.getItem(key) ?? "[]");
  show();
}

export function keep(moment) {
  kept.push({ ...moment, boxes: [] });
  show();
}

function show() {
  $("kept").replaceChildren(...kept.map(item));
  $("export").disabled = !kept.length;
  localStorage.setItem(key, JSON.stringify(kept));
}

function item(moment, index) {
  const row = copyOf("item");
  row.querySelector("b").textContent = moment.query || nameOf(moment);
  row.querySelector("span").textContent = `${clock(moment.start)}–${clock(moment.end)} ${nameOf(moment)}`;
  row.querySelector(".open").onclick = attempt(() => open(moment, { query: moment.query, region: moment.region }));
  row.querySelector(".up").onclick = () => show(kept.splice(Math.max(0, index - 1), 0, ...kept.splice(index, 1)));
  row.querySelector(".drop").onclick = () => show(kept.splice(index, 1));
  return row;
}

$("export").onclick = attempt(() => download($("format").value, kept));
