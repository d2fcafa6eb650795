// What the server last said about the review, and who wants to know.

import { coalesced, get } from "./api.js";
import { span } from "./dom.js";

const POLL_MS = 600;
// Cool hues, which stand out from the spectrogram's warm ones.
const COLOURS = [
  "#4dd8ff",
  "#7cf29a",
  "#ffe45e",
  "#9db4ff",
  "#ff9de1",
  "#2fd6b5",
  "#c6f25a",
  "#ffb48a",
  "#d7b8ff",
];

export const store = { names: [], state: null, isGone: false, tab: null };

const events = new EventTarget();
export const on = (name, listener) =>
  events.addEventListener(name, (event) => listener(event.detail));
export const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

export const refresh = coalesced(async () => {
  const state = await get("state").catch(() => null);
  store.isGone = !state;
  store.state = state ?? store.state;
  if (store.state) emit("state", store.state);
});

export async function connect() {
  store.names = await get("recordings");
  await refresh();
  setInterval(refresh, POLL_MS);
}

/** Returns a function that tells whether the values that it is given differ from last time. */
export function watcher() {
  let last;
  return (...values) => last !== (last = JSON.stringify(values));
}

export const classNames = () => store.state.classes.map((one) => one.name);

export function colourOf(label) {
  const place = store.state.classes.findIndex((one) => one.name === label);
  return place < 0 ? "#ffffff" : COLOURS[place % COLOURS.length];
}

/** A class's colour and name, as nodes. */
export function classTag(label) {
  const swatch = span("swatch");
  swatch.style.background = colourOf(label);
  return [swatch, span("name", label)];
}
