// Adapting to the library, the verdict, and the way back.

import { $, lines } from "./dom.js";
import { attempt, say } from "./messages.js";
import { isActive, start } from "./server.js";
import { state, watch } from "./store.js";
import { change, check } from "./sync.js";

let isEdited = false;

// Until the user types their own, the sentences are those that they have counted and labelled.
watch(["counting", "labels"], () => {
  const known = [...lines(state.counting.behaviours), ...state.labels.map((label) => label.query)];
  if (!isEdited) $("events").value = [...new Set(known.map((sentence) => sentence.toLowerCase()))].join("\n");
});

function verdict() {
  const { gained, in_use } = state.adaptation ?? {};
  if (!state.adaptation) return "";
  if (!gained) return "Adapting showed no gain, so nothing has changed. More footage, or more things that recur in it, may help.";
  return in_use ? "Adapted. Searches and counts now use the adapted model." : "The adapted model is switched off.";
}

let wasRunning = false;
watch(["adaptation", "jobs"], () => {
  const job = state.jobs.find(({ kind }) => kind === "adapt"), isRunning = isActive(job);
  const mishap = { failed: job?.message, cancelled: "Adapting was cancelled, and nothing has changed." }[job?.state];
  $("adapt").disabled = isRunning;
  $("verdict").textContent = isRunning ? "Adapting… You can search meanwhile." : (mishap ?? verdict());
  $("verdict").classList.toggle("error", job?.state === "failed");
  $("evidence").textContent = isRunning || mishap ? "" : (state.adaptation?.verdict ?? "");
  $("switch").hidden = isRunning || !state.adaptation?.gained;
  $("switch").textContent = state.adaptation?.in_use ? "Go back" : "Use it again";
  if (wasRunning && !isRunning) say($("verdict").textContent, { isError: job?.state === "failed" });
  wasRunning = isRunning;
});

$("events").oninput = () => (isEdited = true);
$("adapt").onclick = attempt(async () => {
  await start("adaptation", { sentences: lines($("events").value) });
  await check();
});
$("switch").onclick = attempt(() => change("adaptation", "adaptation", { in_use: !state.adaptation.in_use }, "PATCH"));
