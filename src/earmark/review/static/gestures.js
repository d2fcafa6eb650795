// The pointer on the spectrogram: drawing, moving and resizing boxes, panning and zooming.

import { $, drag } from "./dom.js";
import { CHECKED_HEIGHT } from "./drawing.js";
import { clamp, clock, decimals, hertz } from "./format.js";
import { isMovable, reshape, saveShape, timeDecimals } from "./marking.js";
import { changed, moved, scene, select } from "./scene.js";
import { MARGIN } from "./viewport.js";

const GRIP = 5; // pixels from an edge within which it can be taken
const LEVEL = 6; // pixels
// By the edges that a drag would move.
const CURSORS = {
  "": "crosshair",
  onset: "ew-resize",
  offset: "ew-resize",
  low: "ns-resize",
  high: "ns-resize",
  "onset high": "nwse-resize",
  "offset low": "nwse-resize",
  "onset low": "nesw-resize",
  "offset high": "nesw-resize",
};
const canvas = $("spectrogram");

const isOnAxis = ({ offsetX, offsetY }) =>
  offsetX < MARGIN.left || offsetY > MARGIN.top + scene.port.height;

function holds(box, { offsetX: x, offsetY: y }) {
  const { left, right, top, bottom } = scene.port.rectangle(box);
  // A checked stretch is taken by its top, so that marks can be drawn inside it.
  const lowest = box.kind === "checked" ? MARGIN.top + CHECKED_HEIGHT : bottom;
  return x > left - GRIP && x < right + GRIP && y > top - GRIP && y < lowest + GRIP;
}

function shortestAt(event) {
  const length = (box) => box.offset - box.onset;
  const boxes = scene.boxes.filter((box) => holds(box, event));
  return boxes.sort((one, other) => length(one) - length(other))[0] ?? null;
}

/** The edges of the selection that a drag from here would move: all four from inside it. */
function gripped(event) {
  const box = scene.selected;
  if (!isMovable(box) || !holds(box, event)) return [];
  const { left, right, top, bottom } = scene.port.rectangle(box);
  const nearer = (at, [first, a], [second, b]) =>
    Math.min(Math.abs(at - a), Math.abs(at - b)) > GRIP
      ? []
      : [Math.abs(at - a) < Math.abs(at - b) ? first : second];
  const upright =
    box.kind === "checked" ? [] : nearer(event.offsetY, ["high", top], ["low", bottom]);
  const edges = [...nearer(event.offsetX, ["onset", left], ["offset", right]), ...upright];
  return edges.length ? edges : ["onset", "offset", ...(box.high === null ? [] : ["low", "high"])];
}

function pan(down) {
  const { port } = scene;
  const [time, frequency] = [port.time(down.offsetX), port.hertz(down.offsetY)];
  drag(down, ({ offsetX, offsetY }) => {
    port.setTimes(port.start + time - port.time(offsetX), port.span);
    port.setBand(port.low + frequency - port.hertz(offsetY), port.band);
    moved();
  });
}

function shape(down, edges) {
  const { port } = scene;
  const [time, frequency] = [port.time(down.offsetX), port.hertz(down.offsetY)];
  const isNew = !edges.length;
  const [onset, low] = [Number(time.toFixed(timeDecimals())), Number(frequency.toFixed(1))];
  const box = isNew ? { kind: "draft", onset, offset: onset, low, high: low } : scene.selected;
  const moving = isNew ? ["offset", "high"] : edges;
  let hasMoved = false;
  const move = ({ offsetX, offsetY }) => {
    hasMoved ||= Math.hypot(offsetX - down.offsetX, offsetY - down.offsetY) > 3;
    if (!hasMoved) return;
    scene.isDragging = true;
    const rise = port.hertz(clamp(offsetY, MARGIN.top, MARGIN.top + port.height)) - frequency;
    const shaped = reshape(box, moving, port.time(offsetX) - time, rise);
    // A level drag selects a stretch of time, at all frequencies.
    const isLevel = isNew && Math.abs(offsetY - down.offsetY) < LEVEL;
    select(isLevel ? { ...shaped, low: null, high: null } : shaped);
  };
  drag(down, move, () => {
    scene.isDragging = false;
    if (hasMoved) saveShape();
    else select(shortestAt(down));
    changed();
  });
}

canvas.addEventListener("pointerdown", (down) => {
  if (!scene.port) return;
  if (down.button || down.shiftKey || isOnAxis(down)) pan(down);
  else shape(down, gripped(down));
});
canvas.addEventListener("contextmenu", (event) => event.preventDefault());

canvas.addEventListener("pointermove", (event) => {
  const { port } = scene;
  if (!port) return;
  const edges = gripped(event).join(" ");
  if (!event.buttons) canvas.style.cursor = isOnAxis(event) ? "grab" : (CURSORS[edges] ?? "move");
  const time = clock(port.time(event.offsetX), Math.max(1, decimals(port.span / port.width)));
  $("cursor").textContent = isOnAxis(event) ? "" : `${time} · ${hertz(port.hertz(event.offsetY))}`;
});
canvas.addEventListener("pointerleave", () => ($("cursor").textContent = ""));

function turn(event) {
  const { port } = scene;
  if (!port) return;
  event.preventDefault();
  const [across, down] = [event.deltaX, event.deltaY].map(
    (delta) => delta * (event.deltaMode ? 30 : 1),
  );
  // A pinch on a touchpad arrives as small turns with Ctrl.
  const factor = Math.exp(clamp(down * (event.ctrlKey ? 0.01 : 0.0025), -1, 1));
  if (event.shiftKey || Math.abs(across) > Math.abs(down)) {
    port.setTimes(port.start + ((across || down) / port.width) * port.span, port.span);
  } else if (event.altKey || event.offsetX < MARGIN.left) {
    port.zoomBand(factor, port.hertz(event.offsetY));
  } else {
    port.zoomTime(factor, port.time(event.offsetX));
  }
  moved();
}
canvas.addEventListener("wheel", turn, { passive: false });

$("overview").addEventListener("pointerdown", (down) => {
  const { port } = scene;
  if (!port) return;
  const centre = ({ offsetX }) => {
    port.setTimes((offsetX / $("overview").clientWidth) * port.seconds - port.span / 2, port.span);
    moved();
  };
  centre(down);
  drag(down, centre);
});
