// The commands of the first tab.

import { command, DIGITS } from "./commands.js";
import { $ } from "./dom.js";
import * as marking from "./marking.js";
import { askClass } from "./naming.js";
import * as player from "./player.js";
import { openNeighbour } from "./recordings.js";
import { changed, isSame, moved, scene, select } from "./scene.js";
import { classNames } from "./store.js";
import { ANSWERS } from "./verdicts.js";

const ARROWS = ["ArrowLeft", "ArrowRight", "ArrowDown", "ArrowUp"];
const STEPS = [
  [-1, 0],
  [1, 0],
  [0, -1],
  [0, 1],
];
const NUDGE_MS = 500; // after the last arrow key, the new shape is saved

const here = ({ when = () => true, ...rest }) =>
  command({ tab: "mark", when: () => scene.port && when(), ...rest });
const viewing = ({ run, ...rest }) =>
  here({
    repeats: true,
    run(place) {
      run(scene.port, place);
      moved();
    },
    ...rest,
  });
const isKind = (...kinds) => kinds.includes(scene.selected?.kind);
const canName = () => isKind("draft", "mark", "find") && !scene.selected.locked;

export const play = here({
  keys: [" "],
  text: "Play the selection or the view, or stop",
  run() {
    if (player.isPlaying()) return player.stop();
    const { port, selected } = scene;
    const band = selected?.high ? { low: selected.low ?? 0, high: selected.high } : {};
    const box = { ...port.view, ...(selected && player.around(selected, port)), ...band };
    player.play(box, (playhead, speed) => {
      Object.assign(scene, { playhead, speed });
      changed();
    });
  },
});

export const name = here({
  keys: ["Enter", "c"],
  text: "Name the selection's class",
  when: canName,
  async run() {
    const label = await askClass();
    if (label) marking.name(label);
  },
});

export const nameByNumber = here({
  keys: DIGITS,
  shown: ["1", "…", "9"],
  text: "Give it the class with that number",
  when: canName,
  run: (place) => classNames()[place] && marking.name(classNames()[place]),
});

export const verdicts = ANSWERS.map(({ answer, key, caption, text }) => ({
  caption,
  command: here({
    keys: [key],
    text: `On a find: ${text.toLowerCase()}`,
    when: () => isKind("find"),
    run: () => marking.judge(answer),
  }),
}));

export const check = here({
  keys: ["k"],
  text: "Checked: the stretch holds nothing but its marks",
  run: marking.markChecked,
});

export const remove = here({
  keys: ["Delete", "Backspace"],
  text: "Delete the mark",
  when: () => isKind("mark", "checked") && !scene.selected.locked,
  run: marking.remove,
});

export const leave = here({
  keys: ["Escape"],
  text: "Select nothing, or go back to the card",
  run() {
    const card = scene.selected?.card;
    select(null);
    card?.leave();
  },
});

here({
  keys: ["b"],
  text: "Draw a box in the middle",
  run() {
    const { port } = scene;
    const [onset, low] = [port.start + 0.45 * port.span, port.low + 0.1 * port.band];
    select(
      marking.reshape(
        { kind: "draft", onset, offset: onset, low, high: low },
        ["offset", "high"],
        0.1 * port.span,
        0.8 * port.band,
      ),
    );
  },
});

let nudged;
function nudge(place, resizes) {
  const [{ port, selected }, [across, up]] = [scene, STEPS[place]];
  const edges = across ? ["offset", "onset"] : selected.kind === "checked" ? [] : ["high", "low"];
  select(
    marking.reshape(
      selected,
      resizes ? edges.slice(0, 1) : edges,
      (across * port.span) / 200,
      (up * port.band) / 50,
    ),
  );
  clearTimeout(nudged);
  nudged = setTimeout(marking.saveShape, NUDGE_MS);
}
// Any other key or a click acts on the new shape, which must be saved first.
const settle = ({ key = "" }) =>
  /^(Arrow|Shift)/.test(key) || scene.isDragging || marking.saveShape();
for (const type of ["keydown", "pointerdown"]) addEventListener(type, settle, { capture: true });

const canNudge = { repeats: true, when: () => marking.isMovable(scene.selected) };
const shifted = ARROWS.map((key) => `Shift+${key}`);
here({
  keys: ARROWS,
  text: "Move the selection",
  ...canNudge,
  run: (place) => nudge(place, false),
});
here({
  keys: shifted,
  shown: ["Shift+arrows"],
  text: "Resize it",
  ...canNudge,
  run: (place) => nudge(place, true),
});

viewing({
  keys: ARROWS,
  text: "With no selection, pan (or Shift+scroll, or drag an axis)",
  run(port, place) {
    port.setTimes(port.start + (STEPS[place][0] * port.span) / 2, port.span);
    port.setBand(port.low + (STEPS[place][1] * port.band) / 4, port.band);
  },
});

export const zoom = viewing({
  keys: ["-", "+", "="],
  shown: ["-", "+"],
  text: "Zoom in time (or scroll)",
  run(port, place) {
    const { selected } = scene;
    port.zoomTime(place ? 0.5 : 2, selected ? (selected.onset + selected.offset) / 2 : undefined);
  },
});

viewing({
  keys: ["[", "]"],
  text: "Zoom in frequency (or Alt+scroll)",
  run: (port, place) => port.zoomBand(place ? 2 / 3 : 1.5),
});

export const fit = viewing({
  keys: ["f"],
  text: "Fit the selection, or the whole recording",
  run(port) {
    if (scene.selected) return port.frame(scene.selected, 3);
    port.setTimes(0, port.seconds);
    port.setBand(0, port.top);
  },
});

viewing({
  keys: [",", "."],
  text: "Select the previous or the next box",
  run(port, forward) {
    const { boxes, selected } = scene;
    const at = boxes.findIndex((box) => isSame(box, selected));
    const nearest = forward
      ? boxes.find((box) => box.onset >= port.start)
      : boxes.findLast((box) => box.offset <= port.stop);
    const box = at < 0 ? nearest : boxes[at + (forward ? 1 : -1)];
    if (!box) return;
    select(box);
    port.reveal(box);
  },
});

command({
  tab: "mark",
  keys: ["PageUp", "PageDown"],
  text: "The previous or the next recording",
  repeats: true,
  run: (down) => openNeighbour(down ? 1 : -1),
});
command({
  tab: "mark",
  keys: ["/"],
  text: "Filter the recordings",
  run: () => $("filter").focus(),
});
