// The list of recordings. Only the rows in sight exist, so ten thousand cost no more than ten.

import { $, element, span } from "./dom.js";
import { clamp, counted } from "./format.js";
import { open, scene } from "./scene.js";
import { on, store, watcher } from "./store.js";

const ROW = 24; // pixels, as in the style sheet
const list = $("recordings");
let listed = [];

function filter() {
  const words = $("filter").value.toLowerCase().split(/\s+/);
  listed = [...store.names.keys()].filter((number) => words.every((word) => store.names[number].toLowerCase().includes(word)));
  list.firstChild.style.height = `${ROW * listed.length}px`;
  render();
}

function render() {
  const first = Math.floor(list.scrollTop / ROW);
  const rows = listed.slice(first, first + Math.ceil(list.clientHeight / ROW) + 1).map((number, place) => {
    const [name, marks] = [store.names[number], store.state.marked[number]];
    const properties = { role: "option", title: name, ariaSelected: String(number === scene.number), onpointerdown: () => open(number) };
    const row = element("div", properties, span("name", element("bdi", {}, name)), marks && span("count", String(marks)));
    row.style.top = `${ROW * (first + place)}px`;
    return row;
  });
  list.firstChild.replaceChildren(...rows);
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
    const top = ROW * listed.indexOf(scene.number);
    if (top >= 0) list.scrollTop = clamp(list.scrollTop, top + ROW - list.clientHeight, top);
    render();
  });
  filter();
}
