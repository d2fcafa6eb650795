// The server's spectrograms, in colour.

import { getBytes } from "./api.js";
import { $, element } from "./dom.js";
import { clamp } from "./format.js";
import { emit } from "./store.js";

// From night to cream, rising evenly in lightness.
const RAMP = [
  [8, 5, 15],
  [38, 18, 77],
  [98, 28, 120],
  [162, 48, 118],
  [222, 82, 94],
  [250, 150, 96],
  [253, 214, 150],
  [255, 252, 224],
];

let palette = makePalette();

/** More contrast hides more of the background, and saturates sooner. */
function makePalette() {
  const contrast = $("contrast").valueAsNumber;
  const [darkest, brightest] = [110 * contrast - 20, 275 - 110 * contrast];
  const colours = new Uint8ClampedArray(4 * 256).fill(255);
  for (let level = 0; level < 256; level++) {
    const place = clamp((level - darkest) / (brightest - darkest), 0, 0.9999) * (RAMP.length - 1);
    const [below, above] = RAMP.slice(Math.floor(place));
    colours.set(
      below.map((part, channel) => part + (above[channel] - part) * (place % 1)),
      4 * level,
    );
  }
  return new Uint32Array(colours.buffer);
}

export class Picture {
  /** `view` has the `recording`, and the `start`, `stop`, `low` and `high` of what to show. */
  static async fetch(view, width, height) {
    const size = { width: Math.round(width), height: Math.round(height) };
    const answer = await getBytes("spectrogram", {
      ...view,
      ...size,
      flatten: $("flatten").checked,
    });
    return new Picture(view, answer);
  }

  constructor(view, { bytes, width, rough }) {
    this.view = view;
    this.rough = rough;
    this.levels = new Uint8Array(bytes);
    this.canvas = element("canvas", { width, height: this.levels.length / width });
  }

  /** The canvas, in the present palette. */
  painted() {
    if (this.palette !== palette) {
      this.palette = palette;
      const image = new ImageData(this.canvas.width, this.canvas.height);
      const pixels = new Uint32Array(image.data.buffer);
      for (let at = 0; at < pixels.length; at++) pixels[at] = palette[this.levels[at]];
      this.canvas.getContext("2d").putImageData(image, 0, 0);
    }
    return this.canvas;
  }
}

$("contrast").addEventListener("input", () => {
  palette = makePalette();
  emit("palette");
});
