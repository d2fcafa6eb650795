// Which part of a recording is in view, and where on the canvas a time or a frequency lies.

import { clamp } from "./format.js";

export const MARGIN = { left: 52, top: 6, bottom: 22 };
const FEWEST_SAMPLES = 128;
const FIRST_SAMPLES = 900_000;
const FIRST_SECONDS = 30;
const NARROWEST = 1 / 1000; // of the whole band

export class Viewport {
  /** `about` has the recording's `seconds` and `rate`. The zoom of the `last` is kept if it fits. */
  constructor(canvas, recording, { seconds, rate }, last) {
    Object.assign(this, { canvas, recording, seconds, rate, top: rate / 2 });
    const isAlike = last?.rate === rate;
    const usual = Math.min(FIRST_SECONDS, FIRST_SAMPLES / rate);
    this.setTimes(0, isAlike && last.span < last.seconds ? last.span : usual);
    this.setBand(isAlike ? last.low : 0, isAlike ? last.band : this.top);
  }

  get span() {
    return this.stop - this.start;
  }
  get band() {
    return this.high - this.low;
  }
  get width() {
    return this.canvas.clientWidth - MARGIN.left;
  }
  get height() {
    return this.canvas.clientHeight - MARGIN.top - MARGIN.bottom;
  }

  /** What the server needs to draw or to play it. */
  get view() {
    const { recording, start, stop, low, high } = this;
    return { recording, start, stop, low, high };
  }

  x(time) {
    return MARGIN.left + ((time - this.start) / this.span) * this.width;
  }
  y(hertz) {
    return MARGIN.top + ((this.high - hertz) / this.band) * this.height;
  }
  time(x) {
    return this.start + ((x - MARGIN.left) / this.width) * this.span;
  }
  hertz(y) {
    return this.high - ((y - MARGIN.top) / this.height) * this.band;
  }

  /** The edges on the canvas of a mark or a find. One without frequencies has the full height. */
  rectangle({ onset, offset, low, high }) {
    return {
      left: this.x(onset),
      right: this.x(offset),
      top: this.y(high ?? this.top),
      bottom: this.y(low ?? 0),
    };
  }

  setTimes(start, span) {
    span = Math.min(Math.max(span, FEWEST_SAMPLES / this.rate), this.seconds);
    this.start = clamp(start, 0, this.seconds - span);
    this.stop = this.start + span;
  }

  setBand(low, band) {
    band = clamp(band, NARROWEST * this.top, this.top);
    this.low = clamp(low, 0, this.top - band);
    this.high = this.low + band;
  }

  zoomTime(factor, about = this.start + this.span / 2) {
    factor = Math.max(factor, FEWEST_SAMPLES / this.rate / this.span);
    this.setTimes(about - (about - this.start) * factor, this.span * factor);
  }

  zoomBand(factor, about = this.low && this.low + this.band / 2) {
    factor = Math.max(factor, (NARROWEST * this.top) / this.band);
    this.setBand(about - (about - this.low) * factor, this.band * factor);
  }

  /** Centres a box, in a view that is `times` as long as it. */
  frame({ onset, offset, low, high }, times) {
    const span = Math.max((offset - onset) * times, (8 * FEWEST_SAMPLES) / this.rate);
    this.setTimes((onset + offset - span) / 2, span);
    if (low > this.high || (high ?? Infinity) < this.low) this.setBand(0, this.top);
  }

  /** Pans to a box, if it is out of view. */
  reveal({ onset, offset }) {
    if (offset < this.start || onset > this.stop)
      this.setTimes((onset + offset - this.span) / 2, this.span);
  }
}
