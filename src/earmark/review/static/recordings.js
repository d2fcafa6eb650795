// The list of recordings. Only the rows in sight exist, so ten thousand cost no more than ten.

import { $, element, span } from "./dom.js";
import { clamp, counted } from "./format.js";
import { open, scene } from "./scene.js";
import { on, store, watcher } from "./store.js";

const ROW = 24; // pixels, as in the style sheet
const list = $("recordings");
let listed = []; // the numbers of the recordings that pass the filter
let rows = []; // the same, with the name of each folder before its own

const split = (number) => store.names[number].match(/^(?:(.*)\/)?(.*)$/s).slice(1);

function filter() {
  const words = $("filter").value.toLowerCase().split(/\s+/);
  const passes = (name) => words.every((word) => name.toLowerCase().includes(word));
  listed = [...store.names.keys()].filter((number) => passes(store.names[number]));
  const folders = listed.map((number) => split(number)[0]);
  rows = listed.flatMap((number, at) =>
    folders[at] === folders[at - 1] ? number : [`${folders[at] ?? "."}/`, number],
  );
  list.firstChild.style.height = `${ROW * rows.length}px`;
  render();
}

const nameTag = (text) => span("name", element("bdi", {}, text));

function recordingRow(number) {
  const marks = store.state.marked[number];
  const properties = {
    role: "option",
    title: store.names[number],
    ariaSelected: String(number === scene.number),
    onpointerdown: () => open(number),
  };
  return element("div", properties, nameTag(split(number)[1]), marks && span("count", `${marks}`));
}

const folderRow = (folder) =>
  element("div", { className: "folder", title: folder }, nameTag(folder));

function render() {
  const first = Math.floor(list.scrollTop / ROW);
  const inSight = rows.slice(first, first + Math.ceil(list.clientHeight / ROW) + 1);
  const made = inSight.map((row) => (typeof row === "string" ? folderRow(row) : recordingRow(row)));
  made.forEach((row, place) => (row.style.top = `${ROW * (first + place)}px`));
  list.firstChild.replaceChildren(...made);
}

/** Opens the recording that is `step` rows on. */
export function openNeighbour(step) {
  if (listed.length) open(listed[clamp(listed.indexOf(scene.number) + step, 0, listed.length - 1)]);
}

export function startList() {
  $("filter").placeholder = `Filter ${counted(store.names.length, "recording")}`;
  $("filter").addEventListener("input", filter);
  $("filter").addEventListener("keydown", ({ key, target }) => {
    if (key === "Enter" && listed.length) open(listed[0]);
    if (key === "Enter" || key === "Escape") target.blur();
  });
  list.addEventListener("scroll", render);
  new ResizeObserver(render).observe(list);
  const [marksChanged, numberChanged] = [watcher(), watcher()];
  on("state", (state) => marksChanged(state.version) && render());
  on("scene", () => {
    if (!numberChanged(scene.number)) return;
    const top = ROW * rows.indexOf(scene.number);
    if (top >= 0) list.scrollTop = clamp(list.scrollTop, top + ROW - list.clientHeight, top);
    render();
  });
  filter();
}
