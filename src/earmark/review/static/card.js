// One find as a small spectrogram, with the answer that it has been given.

import { element, span } from "./dom.js";
import { clock, duration } from "./format.js";
import { Picture } from "./pictures.js";
import * as player from "./player.js";
import { classTag, colourOf, store } from "./store.js";
import { ANSWERS } from "./verdicts.js";

const SURROUND = 2.6; // times the find's length
const WORDS = { "": "", saving: "saving…", failed: "not saved", yes: "✓ right", no: "✕ wrong", unsure: "? unsure" };
const SIGNS = { yes: "✓", no: "✕", unsure: "?" };

function viewOf({ recording, onset, offset, low, high, heard, rate }) {
  const margin = Math.max(((offset - onset) * (SURROUND - 1)) / 2, 256 / rate);
  const [bottom, top] = high ? [low, high] : [0, Math.max(1.3 * heard[1], rate / 8)];
  const room = (top - bottom) / 3;
  const band = { low: Math.max(0, Math.min(bottom, rate / 4) - room), high: Math.min(rate / 2, top + room) };
  return { recording, start: onset - margin, stop: offset + margin, ...band };
}

export class Card {
  /** A `sampled` find hides its score, which would sway the verdict. `owner` is its grid. */
  constructor(find, sampled, owner) {
    Object.assign(this, { find, view: viewOf(find), rows: [], answer: null });
    const { label, onset, offset, recording, score } = find;
    const name = store.names[recording];
    const extent = span("extent");
    Object.assign(extent.style, { left: this.share(onset), right: `calc(100% - ${this.share(offset)})`, borderColor: colourOf(label) });
    this.playhead = element("span", { className: "playhead", hidden: true });
    this.badge = span("answer name");
    const quick = ({ answer, caption }) =>
      element("button", { title: caption, tabIndex: -1, onclick: (event) => (event.stopPropagation(), owner.answer(answer, this)) }, SIGNS[answer]);
    const scale = `${duration(offset - onset)} · ${[this.view.low, this.view.high].map((edge) => Number(edge.toPrecision(2)) / 1000).join("–")} kHz`;
    this.frame = element("div", { className: "picture" }, extent, this.playhead, span("scale", scale), this.badge, span("buttons", ...ANSWERS.map(quick)));
    const place = `${name.split("/").at(-1)} ${clock(onset)}`;
    const caption = element("div", { className: "caption", title: `${name} at ${clock(onset, 3)}` }, ...classTag(label), !sampled && span("quiet", `\u00a0${score.toFixed(2)}`), span("count", place));
    const events = { onclick: () => (owner.focus(this), this.play()), ondblclick: () => owner.openContext() };
    this.element = element("div", { className: "card", ...events }, this.frame, caption);
    Object.assign(this.element.dataset, { answer: "", recording: name, label, onset, offset });
  }

  share(time) {
    return `${(100 * (time - this.view.start)) / (this.view.stop - this.view.start)}%`;
  }

  async load() {
    const [width, height] = [this.frame.clientWidth || 250, this.frame.clientHeight || 120].map((side) => side * devicePixelRatio);
    do {
      this.picture?.canvas.remove();
      this.picture = await Picture.fetch(this.view, width, height);
      this.frame.prepend(this.picture.painted());
    } while (this.picture.rough && this.element.isConnected);
  }

  /** `answer` is as for `verdictRows`, or null, "saving" or "failed". */
  show(answer) {
    this.element.dataset.answer = answer?.other ? "other" : (answer ?? "");
    this.badge.textContent = answer?.other ? `→ ${answer.other}` : WORDS[answer ?? ""];
  }

  get isOpen() {
    return ["", "failed"].includes(this.element.dataset.answer);
  }

  play() {
    player.play({ ...this.view, ...player.around(this.find, this.find) }, (time) => {
      this.playhead.hidden = time === null;
      this.playhead.style.left = this.share(time);
    });
  }
}
