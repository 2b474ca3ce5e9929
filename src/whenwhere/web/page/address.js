// The address holds the search and the count, so that reloading, Back and bookmarks work.

import { updateChanged } from "./store.js";

export const PAGE_SIZE = 24;
export const NO_FILTERS = { exclude: "", folder: "", region: "", image: "" };

const ASKED = { query: "", said: "", ...NO_FILTERS, fast: "", order: "best", top: PAGE_SIZE };
const COUNTING = { behaviours: "", none: "", within: "", threshold: 0.5, fast: "" };
const DEFAULTS = { mode: "search", ...ASKED, ...COUNTING };

function read() {
  const given = new URLSearchParams(location.hash.slice(1));
  const value = ([name, usual]) => [name, (typeof usual === "number" ? Number(given.get(name)) : given.get(name)) || usual];
  // A picture is too large for an address, so it lies in the history's entry.
  return { ...Object.fromEntries(Object.entries(DEFAULTS).map(value)), image: history.state?.image ?? "" };
}

export function follow() {
  const now = read();
  const part = (defaults) => Object.fromEntries(Object.keys(defaults).map((name) => [name, now[name]]));
  updateChanged({ mode: now.mode === "count" ? "count" : "search", asked: part(ASKED), counting: part(COUNTING) });
}

/** Go to the address with these values changed. With `replace`, Back skips the present one. */
export function go(changes, replace = false) {
  const { image, ...next } = { ...read(), ...changes };
  const hash = new URLSearchParams(Object.entries(next).filter(([name, value]) => value !== DEFAULTS[name])).toString();
  const isSame = hash === location.hash.slice(1) && image === read().image;
  history[replace || isSame ? "replaceState" : "pushState"]({ image }, "", hash ? `#${hash}` : location.pathname);
  follow();
}

/** The filters of `state.asked`, as the server takes them. */
export function filtersOf({ exclude, folder, region, image }) {
  const corners = region ? region.split(",").map(Number) : undefined;
  return { exclude: exclude || undefined, folder: folder || undefined, region: corners, image: image || undefined };
}

addEventListener("popstate", follow);
