// Talking to the server, and to the user. Users' text only ever goes into textContent.

export const $ = (id) => document.getElementById(id);
export const copyOf = (id) => $(id).content.firstElementChild.cloneNode(true);
export const nameOf = (moment) => moment.video.split(/[\\/]/).pop();
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

export function clock(seconds) {
  return new Date(Math.round(seconds * 10) * 100).toISOString().slice(11, 21).replace(/^00:0?|^0/, "");
}

export function say(text, isError = false) {
  $("status").textContent = text;
  $("status").classList.toggle("error", isError);
}

/** An event handler whose failure is shown to the user. */
export const attempt = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    say(error.message, true);
  }
};

async function request(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, body && post).catch(() => {
    throw new Error("The server is not answering. Is `whenwhere serve` still running?");
  });
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).detail ?? response.statusText);
  return response;
}

export const ask = async (path, body) => (await request(path, body)).json();

export async function download(format, moments, follow = false) {
  say("Exporting…");
  const response = await request("export", { format, moments, follow, pad: Number($("pad").value) });
  const name = response.headers.get("Content-Disposition").match(/filename\*?=(?:utf-8''|")([^"]*)/)[1];
  const link = Object.assign(document.createElement("a"), { download: decodeURIComponent(name) });
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  say(`Saved ${link.download}.`);
}
