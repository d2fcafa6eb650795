// What can be done to the selection: naming, reshaping, deleting, checking and judging it.

import { clamp } from "./format.js";
import { edit } from "./history.js";
import { isSame, open, reload, scene, select } from "./scene.js";
import { emit } from "./store.js";
import { verdictRows } from "./verdicts.js";

export const isMovable = (box) => Boolean(box) && box.kind !== "find" && !box.locked;

function row({ label = null, onset, offset, low, high, present = "yes", sampled = false }) {
  return { label, onset, offset, low, high, present, sampled };
}

/** Saves pairs of an old row and a new one. Undoing and redoing show the place again. */
function save(pairs, keepsSelection = false) {
  const recording = scene.number;
  const edits = pairs.map(([old, made]) => ({
    recording,
    old: old && row(old),
    new: made && row(made),
  }));
  const touched = pairs[0][1] ?? pairs[0][0];
  const before = scene.selected;
  const saved = edit(
    () => edits,
    async (how) => {
      if (how !== "done") {
        emit("show", "mark");
        await open(recording, (port) => port.reveal(touched));
      }
      await reload();
      if (scene.selected === before && !keepsSelection) select(null);
    },
  );
  if (keepsSelection) saved.then((isSaved) => isSaved || reload());
}

/** How many decimals the times of a drawn box have. */
export const timeDecimals = () => (scene.port.rate > 48_000 ? 6 : 4);

/** The two `ends` of a box along one axis, after those that `move` have gone `by` that much. */
function shifted(ends, move, by, limit, places) {
  if (move[0] && move[1]) by = clamp(by, -ends[0], limit - ends[1]);
  const moved = (end, side) =>
    move[side] ? Number(clamp(end + by, 0, limit).toFixed(places)) : end;
  return ends.map(moved).sort((one, other) => one - other);
}

/** The box with some of its `edges` moved by `seconds` and `hertz`, within the recording. */
export function reshape(box, edges, seconds, hertz) {
  const { port } = scene;
  const moving = (...names) => names.map((name) => edges.includes(name));
  const places = timeDecimals();
  const times = [box.onset, box.offset];
  const [onset, offset] = shifted(times, moving("onset", "offset"), seconds, port.seconds, places);
  const shaped = { ...box, onset, offset };
  if (box.kind !== "draft") shaped.original ??= box;
  if (!moving("low", "high").includes(true)) return shaped;
  const band = [box.low ?? 0, box.high ?? port.top];
  const [low, high] = shifted(band, moving("low", "high"), hertz, port.top, 1);
  return low < high ? { ...shaped, low, high } : { ...shaped, low: null, high: null };
}

export function saveShape() {
  const { original, ...box } = scene.selected ?? {};
  if (!original) return;
  scene.boxes = scene.boxes.map((one) => (isSame(one, original) ? box : one));
  select(box);
  save([[original, box]], true);
}

/** Makes the selection a mark of the class `label`, whatever it was. */
export function name(label) {
  const box = scene.selected;
  if (!box) return;
  if (box.kind === "find") judge({ other: label });
  else save([[box.kind === "draft" ? null : box, { ...box, label, present: "yes" }]]);
}

export const remove = () => save([[scene.selected, null]]);

/** The selected stretch, or else the one in view, holds nothing but the marks in it. */
export function markChecked() {
  const { port, selected } = scene;
  const [onset, offset] =
    selected?.kind === "draft" ? [selected.onset, selected.offset] : [port.start, port.stop];
  const rounded = (time) => Number(time.toFixed(6));
  save([
    [
      null,
      { onset: rounded(onset), offset: rounded(offset), low: null, high: null, present: "no" },
    ],
  ]);
}

/** A find that was opened from a card is answered there. */
export function judge(answer) {
  const find = scene.selected;
  if (!find.card) return save(verdictRows(find, answer).map((made) => [null, made]));
  select(null);
  find.card.leave(answer);
}
