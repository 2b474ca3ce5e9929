// The line that tells the user what happened, and offers a way out.

import { $ } from "./dom.js";
import { Cancelled } from "./server.js";
import { state, update, watch } from "./store.js";

const SHOWN_MS = 12_000; // Errors stay until they are dismissed.

export function say(text, { isError = false, remedy } = {}) {
  const message = { text, isError, remedy };
  update({ message });
  if (!isError) setTimeout(() => state.message === message && update({ message: null }), SHOWN_MS);
}

/** A handler whose failure is shown to the user. */
export const attempt = (action) => async (...given) => {
  try {
    return await action(...given);
  } catch (error) {
    say(error.message, { isError: !(error instanceof Cancelled) });
  }
};

watch(["message"], () => {
  const { text = "", isError = false, remedy } = state.message ?? {};
  $("status").textContent = text;
  $("status").classList.toggle("error", isError);
  $("remedy").textContent = remedy?.name ?? "";
  $("remedy").hidden = !remedy;
  $("dismiss").hidden = !text;
});

$("remedy").onclick = attempt(() => {
  const { act } = state.message.remedy;
  update({ message: null });
  return act();
});
$("dismiss").onclick = () => update({ message: null });
