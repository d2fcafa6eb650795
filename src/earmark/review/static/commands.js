// Everything that the user can do has a key. The buttons and the help are made from this one list.

import { $, element } from "./dom.js";
import { store } from "./store.js";

const NAMES = {
  " ": "Space",
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  Escape: "Esc",
  Delete: "Del",
};
export const DIGITS = [..."123456789"];

const commands = [];

/**
 * `keys` are as `KeyboardEvent.key` gives them, after any "Ctrl+" or "Shift+". `run` gets the place
 * of the one that was pressed. The command works in `tab`, or in all, while `when` is true.
 */
export function command({ tab, keys, text, run, when = () => true, repeats = false, shown }) {
  const made = { tab, keys, text, run, when, repeats, shown };
  commands.push(made);
  return made;
}

const keyName = (key) =>
  key.replace(/[^+]+$/, (last) => NAMES[last] ?? (last.length > 1 ? last : last.toUpperCase()));

export function button(one, caption, place = 0) {
  const key = one.keys[place] && element("kbd", { ariaHidden: "true" }, keyName(one.keys[place]));
  const onclick = () => one.when() && one.run(place);
  return element("button", { title: one.text, onclick }, ...[caption].flat(), key);
}

function pressed(event) {
  const isLetter = /^[a-z]$/i.test(event.key);
  const shift = event.shiftKey && (isLetter || event.key.length > 1) ? "Shift+" : "";
  const control = event.ctrlKey || event.metaKey ? "Ctrl+" : "";
  return control + shift + (isLetter ? event.key.toLowerCase() : event.key);
}

/** Whether the element that has the focus needs this key itself. */
function isTaken({ target, key, altKey }) {
  if (altKey || document.querySelector("dialog[open]")) return true;
  if (target.matches("input[type=search], select")) return true;
  if (target.matches("input[type=range]")) return key.startsWith("Arrow");
  return target.matches("button, input") && [" ", "Enter"].includes(key);
}

document.addEventListener("keydown", (event) => {
  if (isTaken(event)) return;
  const key = pressed(event);
  const fits = (one) =>
    (one.tab ?? store.tab) === store.tab && one.keys.includes(key) && one.when();
  const found = commands.find(fits);
  if (!found) return;
  event.preventDefault();
  if (found.repeats || !event.repeat) found.run(found.keys.indexOf(key));
});

// After a click, the keys go back to the commands.
document.addEventListener("pointerup", () => {
  const focused = document.activeElement;
  if (focused.matches("button, [type=range], [type=checkbox]")) setTimeout(() => focused.blur());
});
document.addEventListener("change", ({ target }) => target.matches("select") && target.blur());
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  dialog.addEventListener("close", () => dialog.open || document.activeElement.blur());
}

export function showHelp() {
  const rows = (tab) =>
    commands
      .filter((one) => one.tab === tab)
      .flatMap(({ keys, shown, text }) => [
        element("dt", {}, ...(shown ?? keys.map(keyName)).map((key) => element("kbd", {}, key))),
        element("dd", {}, text),
      ]);
  const column = (title, tab) =>
    element("div", {}, element("h2", {}, title), element("dl", {}, ...rows(tab)));
  $("help").replaceChildren(
    column("Everywhere", undefined),
    ...(rows(store.tab).length ? [column("Here", store.tab)] : []),
  );
  $("help").showModal();
}
