// Precision against threshold, with its range and the share of the finds that each threshold keeps.

import { $, drag } from "./dom.js";
import { clamp, percent } from "./format.js";

const [LEFT, RIGHT, TOP, BOTTOM, WIDTH] = [40, 390, 24, 216, 400];
const LOWEST = 0.1;
const x = (threshold) => LEFT + ((threshold - LOWEST) / (1 - LOWEST)) * (RIGHT - LEFT);
const y = (share) => BOTTOM - share * (BOTTOM - TOP);

function shape(tag, attributes, text = "") {
  const made = document.createElementNS($("chart").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

const label = (text, at, down, anchor) =>
  shape("text", { x: at, y: down, "text-anchor": anchor }, text);
const path = (points, share) =>
  points.map((point) => `${x(point.threshold)},${y(share(point))}`).join(" ");

export function drawChart(curve, chosen) {
  const points = curve.filter((point) => point.finds);
  const known = points.filter((point) => point.value !== null);
  const marked = known.find((point) => point.threshold === chosen);
  $("chart").replaceChildren(
    ...[0, 0.25, 0.5, 0.75, 1].flatMap((share) => [
      shape("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(share), y2: y(share) }),
      label(percent(share), LEFT - 6, y(share) + 4, "end"),
    ]),
    ...[0.1, 0.3, 0.5, 0.7, 0.9].map((threshold) =>
      label(threshold, x(threshold), BOTTOM + 15, "middle"),
    ),
    label("threshold", (LEFT + RIGHT) / 2, BOTTOM + 30, "middle"),
    shape("line", { class: "value", x1: LEFT, x2: LEFT + 16, y1: 8, y2: 8 }),
    label("precision, with 95% range", LEFT + 21, 12, "start"),
    shape("line", { class: "kept", x1: 290, x2: 306, y1: 8, y2: 8 }),
    label("finds kept", 311, 12, "start"),
    shape("polygon", {
      class: "range",
      points: `${path(points, (one) => one.high)} ${path(points.toReversed(), (one) => one.low)}`,
    }),
    shape("polyline", {
      class: "kept",
      points: path(points, (one) => one.finds / points[0].finds),
    }),
    shape("polyline", { class: "value", points: path(known, (one) => one.value) }),
    shape("line", { class: "chosen", x1: x(chosen), x2: x(chosen), y1: TOP, y2: BOTTOM }),
    ...(marked
      ? [shape("circle", { class: "chosen", cx: x(chosen), cy: y(marked.value), r: 4 })]
      : []),
  );
}

// Dragging in the chart moves the slider.
$("chart").addEventListener("pointerdown", (down) => {
  const slider = $("threshold");
  const move = ({ clientX }) => {
    const { left, width } = $("chart").getBoundingClientRect();
    slider.value =
      LOWEST +
      clamp((((clientX - left) / width) * WIDTH - LEFT) / (RIGHT - LEFT), 0, 1) * (1 - LOWEST);
    slider.dispatchEvent(new Event("input"));
  };
  move(down);
  drag(down, move, () => slider.dispatchEvent(new Event("change")));
});
