// The search form, and asking the server.

import { NO_FILTERS, PAGE_SIZE, filtersOf, go } from "./address.js";
import { $, setField } from "./dom.js";
import { attempt } from "./messages.js";
import { close, open } from "./player.js";
import { listed } from "./results.js";
import { ask, latestOnly } from "./server.js";
import { isSameSentence, verdictOn } from "./spans.js";
import { IDLE, isEqual, state, update, watch } from "./store.js";
import { reload } from "./sync.js";

const FIELDS = ["query", "said", "exclude", "folder", "region"];
const latest = latestOnly();
let question; // That of the results on show.
let picture = ""; // The form's example, read when it is chosen, since its file may be gone later.
let leftOut = "";
let isRunning = false, isOutdated = false, opensFirst = false;

async function run() {
  const { query, said, fast, order, top, image } = state.asked;
  if (!state.library) return; // Its arrival starts the search.
  [isRunning, isOutdated] = [true, false];
  const asked = { query, said: Boolean(said), fast: Boolean(fast), order, top, ...filtersOf(state.asked) };
  const outcome = await latest(query || image ? "search" : null, asked);
  if (!(query || image)) isRunning = false;
  if (!outcome) return;
  isRunning = false;
  update({ search: { phase: outcome.error ? "failed" : "done", ...outcome } });
  if (outcome.value && outcome.value.left_out !== leftOut) attempt(reload)(); // Files have gone, or come back.
  leftOut = outcome.value?.left_out ?? leftOut;
  const [first] = listed();
  const isWorthIt = first && (outcome.value.found || order === "unsure") && state.mode === "search";
  // Among the least sure, labelling one brings the next.
  const isAnswered = order === "unsure" && state.open?.origin.list === "search" && state.open.isLabelled;
  if (isWorthIt && ((opensFirst && !state.open) || isAnswered) && verdictOn(first) !== "wrong") {
    opensFirst = false;
    open(first, { list: "search", index: 0 }, navigator.userActivation?.hasBeenActive);
  }
  if (isOutdated) run();
}

/** Nothing of an earlier question stays on show: neither its results nor its video. */
function begin() {
  update({ search: state.asked.query || state.asked.image ? { phase: "running" } : IDLE });
  if (state.mode === "search") close();
  opensFirst = true;
  run();
}

watch(["asked"], () => {
  const { top, fast, ...asked } = state.asked;
  if (isEqual(asked, question)) return run();
  question = asked;
  showForm();
  begin();
});

// New videos, labels and models change the results, but not what is in the player.
let footage;
watch(["library", "labels", "adaptation"], (changed) => {
  const before = footage;
  footage = state.library?.folder;
  if (changed.has("asked") || state.search.phase === "idle") return;
  if (before && before !== footage) begin();
  else if (isRunning && !changed.has("labels")) isOutdated = true; // Or indexing would restart a slow search for ever.
  else run();
});

function showForm() {
  for (const field of FIELDS) setField($(field), state.asked[field]);
  showPicture(state.asked.image);
  document.title = state.asked.query ? `${state.asked.query} · whenwhere` : "whenwhere";
}

function showPicture(image) {
  picture = image;
  $("example").hidden = !image;
  if (image) $("example").src = `data:image/jpeg;base64,${image}`;
  else $("image").value = "";
}

function submit(changes) {
  $("filters").open = false;
  const typed = Object.fromEntries(FIELDS.map((field) => [field, $(field).value.trim().replace(/\s+/g, " ")]));
  const order = isSameSentence(typed.query, state.asked.query) && !typed.said ? state.asked.order : "best";
  go({ mode: "search", ...typed, image: picture, order, top: PAGE_SIZE, ...changes });
  question = null; // Even the same question is asked anew.
  update({ asked: { ...state.asked }, message: null });
}

let reading = Promise.resolve();
$("image").onchange = () => (reading = attempt(readPicture)($("image").files[0]));

async function readPicture(file) {
  try {
    const address = await new Promise((resolve, reject) => {
      const onerror = () => reject(new Error("That file cannot be read."));
      Object.assign(new FileReader(), { onload: (event) => resolve(event.target.result), onerror }).readAsDataURL(file);
    });
    showPicture(await ask("picture", { image: address.split(",")[1] ?? "" }));
  } catch (error) {
    showPicture("");
    if (file) throw new Error(`${file.name}: ${error.message}`);
  }
}

$("ask").onsubmit = async (event) => {
  event.preventDefault();
  await reading;
  submit();
};
watch(["library", "asked"], () => ($("said").hidden = !state.library?.transcripts && !state.asked.said));
$("said").onchange = () => $("query").value && submit();
$("clear").onclick = () => submit(NO_FILTERS);
$("order").onchange = () => go({ order: $("order").value, top: PAGE_SIZE });
addEventListener("pointerdown", ({ target }) => $("filters").contains(target) || ($("filters").open = false));
