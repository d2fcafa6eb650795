// The spectrogram's axes.

import { clock, decimals } from "./format.js";
import { MARGIN } from "./viewport.js";

const CLOCK_STEPS = [10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600];
const [TIME_SPACING, HERTZ_SPACING] = [90, 42]; // pixels between ticks, at least

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

function* ticks(from, to, step) {
  for (let count = Math.ceil(from / step); count * step <= to; count++) yield count * step;
}

export function drawAxes(context, port) {
  const bottom = MARGIN.top + port.height;
  context.fillStyle = getComputedStyle(port.canvas).color;

  const least = (port.span * TIME_SPACING) / port.width;
  const step = (least > 5 && CLOCK_STEPS.find((one) => one >= least)) || roundStep(least);
  Object.assign(context, { textAlign: "center", textBaseline: "top" });
  for (const time of ticks(port.start, port.stop, step)) {
    const [x, text] = [Math.round(port.x(time)), clock(time, decimals(step))];
    context.fillRect(x, bottom, 1, 4);
    if (x + context.measureText(text).width / 2 < MARGIN.left + port.width)
      context.fillText(text, x, bottom + 6);
  }

  const [unit, name] = port.high >= 2000 ? [1000, "kHz"] : [1, "Hz"];
  const rise = roundStep((port.band * HERTZ_SPACING) / port.height);
  Object.assign(context, { textAlign: "right", textBaseline: "middle" });
  context.fillText(name, MARGIN.left - 7, MARGIN.top + 4);
  for (const hertz of ticks(port.low, port.high, rise)) {
    const y = Math.round(port.y(hertz));
    context.fillRect(MARGIN.left - 4, y - 1, 4, 1);
    if (y > MARGIN.top + 18)
      context.fillText((hertz / unit).toFixed(decimals(rise / unit)), MARGIN.left - 7, y);
  }
}
