// Drawing the scene: the spectrogram with its boxes, and the strip of the whole recording.

import { drawAxes } from "./axes.js";
import { $, sharpContext } from "./dom.js";
import { isSame, scene } from "./scene.js";
import { colourOf } from "./store.js";
import { MARGIN } from "./viewport.js";

export const CHECKED_HEIGHT = 16;
const [NIGHT, CHECKED, REJECTED] = ["#08050f", "#57cc8f", "#a9a5b5"];
const SIGNS = { no: "not ", unsure: "? " };

export function draw() {
  const context = sharpContext($("spectrogram"));
  const { port, picture, selected, playhead } = scene;
  drawOverview();
  if (!port) return;
  drawAxes(context, port);
  context.rect(MARGIN.left, MARGIN.top, port.width, port.height);
  context.clip();
  context.fillStyle = NIGHT;
  context.fill();
  if (picture) {
    const { start, stop, low, high } = picture.view;
    const { left, right, top, bottom } = port.rectangle({ onset: start, offset: stop, low, high });
    context.drawImage(picture.painted(), left, top, right - left, bottom - top);
  }
  Object.assign(context, { textAlign: "left", textBaseline: "middle" });
  const captions = [];
  const visible = scene.boxes.filter((box) => box.offset >= port.start && box.onset <= port.stop);
  const others = visible.filter((box) => !isSame(box, selected?.original ?? selected));
  for (const box of others) drawBox(context, box, captions);
  if (selected) drawBox(context, selected, []);
  if (playhead !== null) {
    context.fillStyle = "#fff";
    context.fillRect(port.x(playhead), MARGIN.top, 1, port.height);
  }
}

const colour = (box) =>
  box.kind === "checked" ? CHECKED : box.present in SIGNS ? REJECTED : colourOf(box.label);

function caption(box) {
  if (box.kind === "checked") return box.present === "no" ? "✓ checked" : "? unsure";
  if (box.kind === "find")
    return box.card?.sampled ? `${box.label}?` : `${box.label}? ${box.score.toFixed(2)}`;
  return box.label && (SIGNS[box.present] ?? "") + box.label;
}

/** `captions` holds the places of those that are drawn already, which a new one must not cover. */
function drawBox(context, box, captions) {
  const { port } = scene;
  const edges = port.rectangle(box);
  const isSelected = box === scene.selected;
  const left = Math.round(Math.max(edges.left, 0)) + 0.5;
  const width = Math.max(
    1,
    Math.round(Math.min(edges.right, MARGIN.left + port.width + 9)) + 0.5 - left,
  );
  const [top, bottom] = [Math.round(edges.top) + 0.5, Math.round(edges.bottom) - 0.5];
  context.strokeStyle = context.fillStyle = colour(box);
  context.lineWidth = isSelected ? 2 : 1;
  context.setLineDash(box.kind === "find" ? [4, 3] : []);
  context.globalAlpha = box.kind === "checked" ? 0.3 : 0.1;
  if (box.kind === "checked") context.fillRect(left, MARGIN.top, width, CHECKED_HEIGHT);
  else if (isSelected) context.fillRect(left, top, width, bottom - top);
  context.globalAlpha = isSelected || box.present === "yes" ? 1 : 0.65;
  context.strokeRect(left, top, width, bottom - top);
  context.globalAlpha = 1;

  const text = caption(box);
  if (!text || (width < 3 && !isSelected) || captions.length > 200) return;
  const place = {
    x: Math.max(left - 0.5, MARGIN.left),
    y: Math.max(top - 15.5, MARGIN.top),
    length: context.measureText(text).width + 8,
  };
  if (captions.some(({ x, y, length }) => place.x < x + length && Math.abs(place.y - y) < 15))
    return;
  captions.push(place);
  const isSolid = box.present === "yes";
  context.fillStyle = isSolid ? colour(box) : `${NIGHT}b0`;
  context.fillRect(place.x, place.y, place.length, 15);
  context.fillStyle = isSolid ? NIGHT : colour(box);
  context.fillText(text, place.x + 4, place.y + 8);
}

/** Marks in the upper half, finds in the lower, and a frame around what is in view. */
function drawOverview() {
  const context = sharpContext($("overview"));
  const { clientWidth, clientHeight } = $("overview");
  const { port } = scene;
  if (!port) return;
  const stretch = (from, to) => [
    (from / port.seconds) * clientWidth,
    Math.max(2, ((to - from) / port.seconds) * clientWidth),
  ];
  const [left, width] = stretch(port.start, port.stop);
  context.fillStyle = "#ffffff38";
  context.fillRect(left, 0, width, clientHeight);
  for (const box of scene.boxes) {
    const [x, length] = stretch(box.onset, box.offset);
    const [y, height] = { checked: [0, 2], mark: [3, 9], find: [14, 5] }[box.kind];
    context.fillStyle = colour(box);
    if (box.kind !== "mark" || box.present === "yes") context.fillRect(x, y, length, height);
  }
  context.strokeStyle = "#fffa";
  context.strokeRect(left + 0.5, 0.5, width - 1, clientHeight - 1);
}
