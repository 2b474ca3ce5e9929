// Talking to the server.

export class Cancelled extends Error {}

export async function ask(path, body, method = body ? "POST" : "GET") {
  const options = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The server is not answering. Is “whenwhere serve” still running?");
  });
  if (response.status === 401) throw new Error("The server needs its token. Reload the page to give it.");
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).detail ?? response.statusText);
  return response.json();
}

export const isActive = (job) => ["running", "cancelling"].includes(job?.state);
export const start = (path, body) => ask(`${path}?background=true`, body);
export const cancel = (id) => fetch(`api/jobs/${id}`, { method: "DELETE", keepalive: true }).catch(() => {});

const awaited = new Set();
addEventListener("pagehide", () => awaited.forEach(cancel));

/** Run a job to its end, and return its state. It is cancelled if the signal aborts, or if the page is left. */
export async function finish(path, body, signal) {
  let job = await start(path, body);
  awaited.add(job.id);
  try {
    while (isActive(job) && !signal?.aborted) job = await ask(`jobs/${job.id}`);
  } finally {
    awaited.delete(job.id);
  }
  if (signal?.aborted) cancel(job.id);
  if (signal?.aborted || job.state === "cancelled") throw new Cancelled("Cancelled.");
  if (job.state === "failed") throw new Error(job.message);
  return job;
}

/** Returns a function that runs a job and gives `{ value, warnings }` or `{ error }`, or null if called again meanwhile. */
export function latestOnly() {
  let controller;
  return async (path, body) => {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    if (!path) return null;
    const outcome = await finish(path, body, signal)
      .then(async ({ id, warnings }) => ({ value: await ask(`jobs/${id}/result`), warnings }))
      .catch((error) => ({ error: error.message }));
    return signal.aborted ? null : outcome;
  };
}

/** A moment as the server takes it. The digest names the contents, so no other footage can answer to it. */
export function selection({ digest, name, query, start, end, score, region }) {
  return { id: digest, name, query, start, end, score, region };
}
