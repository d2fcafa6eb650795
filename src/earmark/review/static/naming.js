// The dialog that asks for a class: one that exists, or a new one.

import { $, element, span } from "./dom.js";
import { classNames, classTag } from "./store.js";

const [dialog, input, list] = ["naming", "class-name", "class-choices"].map($);
let choices = [];
let chosen = 0;
let last = null;
let answer = () => {};

/** Resolves to the name, or to null if the user gives none. */
export function askClass() {
  input.value = "";
  offer();
  dialog.showModal();
  return new Promise((resolve) => (answer = resolve));
}

function offer() {
  const typed = input.value.trim();
  const starts = (name) => name.toLowerCase().startsWith(typed.toLowerCase());
  const known = classNames().filter(starts);
  // Enter takes what was typed, so that "call" can be added beside "call 2".
  choices = [...new Set([typed, ...known].filter(Boolean))];
  chosen = typed ? 0 : Math.max(0, choices.indexOf(last));
  render();
}

function render() {
  const known = classNames();
  const item = (name, place) =>
    element(
      "li",
      { role: "option", ariaSelected: String(place === chosen), onclick: () => finish(name) },
      ...classTag(name),
      !known.includes(name) && span("count", "new class"),
    );
  list.replaceChildren(...choices.map(item));
  list.children[chosen]?.scrollIntoView({ block: "nearest" });
}

function finish(name) {
  answer((last = name));
  dialog.close();
  input.blur();
}

input.addEventListener("input", offer);
input.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, Tab: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing || !choices.length || !(step || event.key === "Enter")) return;
  event.preventDefault();
  event.stopPropagation();
  if (!step) return finish(choices[chosen]);
  chosen = (chosen + step + choices.length) % choices.length;
  render();
});
dialog.addEventListener("close", () => dialog.open || answer(null));
