// Small helpers for drawing. Users' text only ever goes into textContent.

export const $ = (id) => document.getElementById(id);
export const all = (selector) => [...document.querySelectorAll(selector)];
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
export const percent = (share) => `${100 * clamp(share, 0, 1)}%`;
export const plural = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;
export const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
export const spanOf = ({ start, end }) => `${clock(start)} – ${clock(end)}`;

export function clock(seconds, decimals = 1) {
  const rounded = Number(seconds.toFixed(decimals));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

/** Set the text of the first match of each selector. */
export function fill(element, texts) {
  for (const [selector, text] of Object.entries(texts)) element.querySelector(selector).textContent = text;
}

/** Set a field. A list that does not have the value yet is given it. */
export function setField(field, value) {
  if (field.options && ![...field.options].some((option) => option.value === value)) field.add(new Option(value, value));
  field.value = value;
}

/** Draw a list from a template. Elements are reused by key, so pictures stay loaded and the focus stays in the list. */
export function drawList(parent, template, items, keyOf, draw) {
  const focused = document.activeElement;
  const place = [...parent.children].findIndex((child) => child.contains(focused));
  const earlier = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  const elements = items.map((item, index) => {
    const key = String(keyOf(item));
    const element = earlier.get(key) ?? $(template).content.firstElementChild.cloneNode(true);
    earlier.delete(key);
    element.dataset.key = key;
    draw(element, item, index);
    return element;
  });
  for (const gone of earlier.values()) gone.remove();
  let next = parent.firstElementChild;
  for (const element of elements) {
    if (element === next) next = next.nextElementSibling;
    else parent.insertBefore(element, next);
  }
  if (place < 0 || focused === document.activeElement) return;
  const heir = elements[Math.min(place, elements.length - 1)];
  (focused.isConnected ? focused : (heir?.querySelector("button") ?? heir))?.focus({ preventScroll: true });
}

/** A click handler that ignores the second click of a double click, by when the next row may be under the pointer. */
export const single = (handler) => (event) => event.detail > 1 || handler(event);

/** Returns a function that runs tasks one after another, in the order given. */
export function queue() {
  let last = Promise.resolve();
  return (task) => {
    const result = last.then(task);
    last = result.catch(() => {});
    return result;
  };
}
