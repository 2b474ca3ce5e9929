// The progress of long work, with a way to cancel it.

import { $, drawList, fill } from "./dom.js";
import { cancel, isActive } from "./server.js";
import { state, watch } from "./store.js";
import { check } from "./sync.js";

const NAMES = {
  search: "Searching", curve: "Scoring the video", boxes: "Finding the subject", count: "Counting",
  export: "Exporting", index: "Indexing", adapt: "Adapting",
};

function drawJob(row, { id, kind, state: phase, steps }) {
  const [outer, inner] = steps.map(([label, done, total]) => ({ label, done, total }));
  const detail = outer ? ` ${outer.label === NAMES[kind] ? `${outer.done + 1} of ${outer.total}` : `· ${outer.label}`}` : "…";
  const text = phase === "cancelling" ? "Cancelling…" : NAMES[kind] + detail + (inner ? ` · ${inner.label}` : "");
  const [bar, button] = row.querySelectorAll("progress, button");
  fill(row, { span: text });
  row.title = bar.ariaLabel = text;
  if (outer) bar.value = (outer.done + (inner ? inner.done / inner.total : 0)) / outer.total;
  else bar.removeAttribute("value");
  button.disabled = phase === "cancelling";
  button.onclick = () => cancel(id).then(check);
}

watch(["jobs"], () => {
  const isLong = (job) => job.is_long || ["index", "adapt"].includes(job.kind);
  const shown = state.jobs.filter((job) => isActive(job) && isLong(job));
  drawList($("jobs"), "job", shown, (job) => job.id, drawJob);
});
