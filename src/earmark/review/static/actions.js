// The bar of buttons that floats beside the selection.

import { button } from "./commands.js";
import { $, span } from "./dom.js";
import { clamp, duration } from "./format.js";
import * as commands from "./mark-commands.js";
import { scene } from "./scene.js";
import { classNames, classTag, watcher } from "./store.js";
import { MARGIN } from "./viewport.js";

const MOST_CLASSES = 4; // that get a button; the keys reach nine
const bar = $("actions");
const hasChanged = watcher();

function buttons(box) {
  if (box.locked) return [span("quiet", "This label can only be changed in its file")];
  if (box.kind === "checked") return [button(commands.remove, "Delete")];
  if (box.kind === "mark")
    return [button(commands.name, "Rename…"), button(commands.remove, "Delete")];
  if (box.kind === "find") {
    const verdicts = commands.verdicts.map(({ command, caption }) => button(command, caption));
    return [
      ...verdicts,
      button(commands.name, "Another class…", 1),
      box.card && button(commands.leave, "Back"),
    ];
  }
  const known = classNames()
    .slice(0, MOST_CLASSES)
    .map((label, place) => button(commands.nameByNumber, classTag(label), place));
  const naming = button(commands.name, known.length ? "Another class…" : "Name this sound…");
  naming.classList.toggle("primary", !known.length);
  return [...known, naming, button(commands.check, "Checked")];
}

export function placeActions() {
  const { port, selected: box } = scene;
  bar.hidden = !box || scene.isDragging || box.offset < port.start || box.onset > port.stop;
  if (bar.hidden) return;
  const length = duration(box.offset - box.onset);
  if (hasChanged(box.kind, box.locked, Boolean(box.card), length, classNames())) {
    bar.replaceChildren(
      span("quiet", length),
      button(commands.play, "Play"),
      ...buttons(box).filter(Boolean),
    );
  }
  const { left, right, top, bottom } = port.rectangle(box);
  const [width, height, floor] = [bar.offsetWidth, bar.offsetHeight, MARGIN.top + port.height];
  const above = top - height - 22;
  const y =
    bottom + height + 12 < floor ? bottom + 8 : above > MARGIN.top ? above : MARGIN.top + 22;
  bar.style.left = `${clamp((left + right - width) / 2, MARGIN.left + 4, MARGIN.left + port.width - width - 4)}px`;
  bar.style.top = `${clamp(y, MARGIN.top, floor - height - 4)}px`;
}
