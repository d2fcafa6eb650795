// The recording that is open: its viewport, its marks and finds, and which of them is selected.

import { coalesced, get } from "./api.js";
import { $ } from "./dom.js";
import { Picture } from "./pictures.js";
import { emit } from "./store.js";
import { Viewport } from "./viewport.js";

const MOST_COLUMNS = 2000;

// Each of `boxes` has a `kind`: "mark", "checked" or "find". `selected` may also be a "draft".
export const scene = {
  number: null,
  about: null,
  port: null,
  boxes: [],
  selected: null,
  picture: null,
  playhead: null,
  note: "",
};
let lastPort = null;

export const changed = () => emit("scene");

export function select(box) {
  scene.selected = box;
  changed();
}

export const isSame = (one, other) =>
  ["label", "onset", "offset", "present"].every((key) => one?.[key] === other?.[key]);

/** Resolves to whether it could be opened. `aim` may set the viewport before anything is drawn. */
export async function open(number, aim = () => {}) {
  if (number !== scene.number || !scene.port) {
    Object.assign(scene, {
      number,
      about: null,
      port: null,
      boxes: [],
      selected: null,
      picture: null,
      note: "Opening…",
    });
    changed();
    await reload();
  }
  if (scene.number !== number || !scene.port) return false;
  aim(scene.port);
  moved();
  return true;
}

/** Fetches the marks and the finds again. */
export async function reload() {
  const { number } = scene;
  const turn = (scene.turn = {});
  const about = await get("recording", { recording: number }).catch((error) => ({ error }));
  if (number !== scene.number || (turn !== scene.turn && scene.port)) return;
  if (about.error) {
    scene.note = about.error.message;
  } else {
    scene.about = about;
    lastPort = scene.port ??= new Viewport($("spectrogram"), number, about, lastPort);
    scene.boxes = [
      ...about.finds.map((find) => ({ ...find, kind: "find" })),
      ...about.marks.map((mark) => ({ ...mark, kind: mark.label ? "mark" : "checked" })),
    ].sort((one, other) => one.onset - other.onset);
    const { selected } = scene;
    if (selected && selected.kind !== "draft" && !selected.card) {
      scene.selected = scene.boxes.find((box) => isSame(box, selected)) ?? null;
    }
  }
  changed();
}

/** After a pan or a zoom: the old picture is stretched at once, and a sharp one follows. */
export function moved() {
  changed();
  fetchPicture();
}

const fetchPicture = coalesced(async () => {
  const { port } = scene;
  if (!port || port.width < 2) return;
  const columns = Math.min(port.width * devicePixelRatio, MOST_COLUMNS);
  const picture = await Picture.fetch(port.view, columns, port.height).catch((error) => ({
    error,
  }));
  if (port !== scene.port) return;
  scene.note = picture.error?.message ?? (picture.rough ? "Rough picture; still reading…" : "");
  if (!picture.error) scene.picture = picture;
  if (picture.rough) fetchPicture();
  changed();
});
