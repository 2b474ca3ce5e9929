// Right and Wrong, and the list of labels.

import { $, all, drawList, fill, single, spanOf } from "./dom.js";
import { attempt } from "./messages.js";
import { edit, isOpen, onOpen, open } from "./player.js";
import { selection } from "./server.js";
import { PROBLEMS, keyOf, verdictOn } from "./spans.js";
import { state, watch } from "./store.js";
import { change, offerUndo } from "./sync.js";

const buttons = all("#teach [data-verdict]");

/** Why the open moment cannot be given a verdict, or "". */
function obstacle(verdict) {
  const { query, image, exclude, region, isSaid } = state.open ?? {};
  if (isSaid) return "Labels are for what is seen, not for what is said.";
  if (!query) return "Search for a sentence to label this.";
  const isFiltered = verdict === "wrong" && (image || exclude || region);
  return isFiltered ? "Wrong says that the sentence is absent, which a filtered search cannot show. Clear the filters." : "";
}

const save = attempt(async (moment, verdict) => {
  if (obstacle(verdict)) throw new Error(obstacle(verdict));
  edit({ isLabelled: true });
  const give = async (given, verdict) => (await change("labels", "labels", { ...selection(given), verdict })).undo;
  // A bout that is right for another behaviour was wrong for its own.
  const { moment: bout, index } = moment.origin, isReassigned = verdict === "right" && index !== undefined && bout.query !== moment.query;
  const keys = [...(isReassigned ? [await give(bout, "wrong")] : []), await give(moment, verdict)];
  const also = isReassigned ? `, and wrong for “${bout.query}”` : "";
  offerUndo(`Marked ${verdict === "wrong" ? "wrong" : "right"} for “${moment.query}”${also}.`, "labels", ...keys);
});

export const label = onOpen((_, verdict) => void save(state.open, verdict));

watch(["open", "labels", "count"], () => {
  const { query = "", origin } = state.open ?? {};
  const behaviours = origin?.list === "count" ? (state.count.value?.sentences ?? []) : [];
  $("sentence").textContent = behaviours.length ? "Is this" : state.open ? obstacle() || `Is this “${query}”?` : "";
  $("behaviour").hidden = !behaviours.length;
  if (behaviours.join("\n") !== [...$("behaviour").options].map(({ value }) => value).join("\n")) {
    $("behaviour").replaceChildren(...behaviours.map((behaviour) => new Option(behaviour, behaviour)));
  }
  $("behaviour").value = query;
  for (const button of buttons) {
    const { verdict } = button.dataset;
    button.disabled = Boolean(obstacle());
    if (verdict !== "missed") button.ariaPressed = Boolean(state.open) && verdictOn(state.open) === verdict;
  }
});

export function drawItem(row, item) {
  fill(row, { b: item.query || "(no sentence)", ".name": item.name, ".when": spanOf(item), em: PROBLEMS[item.state] ?? "" });
}

function drawLabel(row, item) {
  const other = item.verdict === "right" ? "wrong" : "right", flip = row.querySelector(".flip");
  const alter = (text, ...request) => single(attempt(async () => {
    offerUndo(text, "labels", (await change("labels", `labels/${item.id}`, ...request)).undo);
  }));
  drawItem(row, item);
  row.dataset.verdict = item.verdict;
  flip.textContent = item.verdict === "right" ? "✓ right" : "✗ wrong";
  flip.title = `Change to ${other}`;
  flip.onclick = alter(`Changed to ${other}.`, { verdict: other }, "PATCH");
  row.querySelector(".drop").onclick = alter("Label removed.", undefined, "DELETE");
  row.querySelector(".open").ariaCurrent = isOpen(item);
  row.querySelector(".open").onclick = () => open(item, { list: "labels" });
}

// In a fixed order, so that a label stays where it is when its verdict is changed.
const inOrder = (a, b) => a.query.toLowerCase().localeCompare(b.query.toLowerCase()) || a.name.localeCompare(b.name) || a.start - b.start;
watch(["labels", "open"], () => drawList($("labels"), "label-item", state.labels.toSorted(inOrder), keyOf, drawLabel));

for (const button of buttons) button.onclick = single(() => label(button.dataset.verdict));
$("behaviour").onchange = () => edit({ query: $("behaviour").value, tube: null });
