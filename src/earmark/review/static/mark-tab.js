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
  const slowed =
    playhead !== null &&
    speed !== 1 &&
    (speed < 1 ? `${1 / speed} times slower` : `${speed} times faster`);
  const expanded = about?.expansion > 1 ? ` · time-expanded ×${about.expansion}` : "";
  $("name").textContent = store.names[scene.number];
  $("facts").textContent = about
    ? `${duration(about.seconds)} · ${hertz(about.rate)}${expanded}`
    : "";
  $("spectrogram").ariaBusy = String(
    !scene.picture || JSON.stringify(scene.picture.view) !== JSON.stringify(scene.port.view),
  );
  say($("stage-note"), note || (slowed && `Playing ${slowed}`));
  $("stage-note").classList.toggle("alone", !about);
  draw();
  placeActions();
}

const classesChanged = watcher();

function renderClasses({ classes }) {
  if (!classesChanged(classes)) return;
  changed(); // the boxes' colours follow the classes
  $("classes-title").hidden = !classes.length;
  const row = ({ name, right, found }, place) =>
    element(
      "li",
      { title: name },
      place < 9 && element("kbd", {}, String(place + 1)),
      ...classTag(name),
      span("count", `${right} · ${found ?? "–"}`),
    );
  $("classes").replaceChildren(...classes.map(row));
}

function renderGuide({ classes, search }) {
  const stage = !classes.length ? "start" : search ? "found" : "learning";
  for (const part of $("guide").children) part.hidden = part.dataset.stage !== stage;
}

const boxesChanged = watcher();

/** Not while a box is being reshaped, which that would undo. */
function followBoxes({ classes, search, version }) {
  if (store.tab !== "mark" || !scene.port || scene.isDragging || scene.selected?.original) return;
  const tick = search?.share < 1 && Math.floor(Date.now() / FINDS_MS);
  const thresholds = classes.map((one) => one.threshold);
  if (boxesChanged(version, search?.serial, tick, thresholds)) reload();
}

const numberChanged = watcher();

/** So that a reload of the page opens the same recording. */
function rememberRecording() {
  if (numberChanged(scene.number)) sessionStorage.setItem("recording", store.names[scene.number]);
}

/** Shows a card's find among its surroundings. `card.leave` goes back, with or without an answer. */
export async function showInContext(find, card) {
  emit("show", "mark");
  if (await open(find.recording, (port) => port.frame(find, CONTEXT)))
    select({ ...find, kind: "find", card });
}

export function startMarkTab() {
  $("view-buttons").append(
    button(commands.play, "Play"),
    button(commands.zoom, "Out", 0),
    button(commands.zoom, "In", 1),
    button(commands.fit, "Fit"),
  );
  on("scene", () => (isDue ||= Boolean(requestAnimationFrame(render))));
  on("palette", changed);
  $("flatten").addEventListener("change", moved);
  new ResizeObserver(moved).observe($("stage"));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", changed);

  $("to-judge").onclick = () => emit("choose", "judge");
  for (const follow of [renderClasses, renderGuide, followBoxes]) on("state", follow);
  on("scene", rememberRecording);
  startList();
  open(Math.max(0, store.names.indexOf(sessionStorage.getItem("recording"))));
}
