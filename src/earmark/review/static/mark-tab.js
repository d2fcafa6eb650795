// The first tab: listening and marking.

import { placeActions } from "./actions.js";
import { button } from "./commands.js";
import { $, element, say, span } from "./dom.js";
import { draw } from "./drawing.js";
import { duration, hertz } from "./format.js";
import "./gestures.js";
import * as commands from "./mark-commands.js";
import { startList } from "./recordings.js";
import { changed, moved, open, reload, scene, select } from "./scene.js";
import { classTag, emit, on, store, watcher } from "./store.js";

const CONTEXT = 12; // times a find's length
const FINDS_MS = 2500; // between fetches of the finds while the search goes on

let isDue = false;
function render() {
  isDue = false;
  if (store.tab !== "mark") return;
  const { about, playhead, speed, note } = scene;
  const slowed = playhead !== null && speed !== 1 && (speed < 1 ? `${1 / speed} times slower` : `${speed} times faster`);
  const expanded = about?.expansion > 1 ? ` · time-expanded ×${about.expansion}` : "";
  $("name").textContent = store.names[scene.number];
  $("facts").textContent = about ? `${duration(about.seconds)} · ${hertz(about.rate)}${expanded}` : "";
  $("spectrogram").ariaBusy = String(!scene.picture || JSON.stringify(scene.picture.view) !== JSON.stringify(scene.port.view));
  say($("stage-note"), note || (slowed && `Playing ${slowed}`));
  draw();
  placeActions();
}

function renderClasses({ classes }) {
  $("classes-title").hidden = !classes.length;
  const row = ({ name, right, found }, place) =>
    element("li", { title: name }, place < 9 && element("kbd", {}, String(place + 1)), ...classTag(name), span("count", `${right} · ${found ?? "–"}`));
  $("classes").replaceChildren(...classes.map(row));
}

function guide({ classes, search }) {
  const moving = "Scroll to zoom, Shift+scroll to pan, Space to listen.";
  if (!classes.length) {
    const lead = element("strong", {}, "Drag a box around one sound that you are looking for, and name it. ");
    return [span("", lead, "earmark then finds others like it in all recordings, and learns from your verdicts. ", span("quiet", moving))];
  }
  if (!search) return [span("", "earmark is learning from your marks. Meanwhile, mark another example or another class. ", span("quiet", moving))];
  const judge = element("button", { className: "primary", onclick: () => emit("show", "judge") }, "Judge the suggestions");
  return [judge, span("quiet", `Dashed boxes are finds. Mark any sound that was missed. ${moving}`)];
}

/** Shows a card's find among its surroundings. `card.leave` goes back, with or without an answer. */
export async function showInContext(find, card) {
  emit("show", "mark");
  if (await open(find.recording, (port) => port.frame(find, CONTEXT))) select({ ...find, kind: "find", card });
}

export function startMarkTab() {
  $("view-buttons").append(button(commands.play, "Play"), button(commands.zoom, "Out", 0), button(commands.zoom, "In", 1), button(commands.fit, "Fit"));
  on("scene", () => (isDue ||= Boolean(requestAnimationFrame(render))));
  on("palette", changed);
  $("flatten").addEventListener("change", moved);
  new ResizeObserver(moved).observe($("stage"));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", changed);

  const [classesChanged, stageChanged, boxesChanged, numberChanged] = [watcher(), watcher(), watcher(), watcher()];
  on("state", (state) => {
    const { classes, search, version } = state;
    if (classesChanged(classes)) (renderClasses(state), changed());
    if (stageChanged(!classes.length, !search)) $("guide").replaceChildren(...guide(state));
    if (store.tab !== "mark" || scene.isDragging || scene.selected?.original || !scene.port) return;
    const progress = search && [search.serial, search.share < 1 && Math.floor(Date.now() / FINDS_MS)];
    if (boxesChanged(version, progress, classes.map((one) => one.threshold))) reload();
  });
  on("scene", () => numberChanged(scene.number) && sessionStorage.setItem("recording", store.names[scene.number]));
  startList();
  open(Math.max(0, store.names.indexOf(sessionStorage.getItem("recording"))));
}
