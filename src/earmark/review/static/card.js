// One find as a small spectrogram, with the answer that it has been given.

import { element, span } from "./dom.js";
import { clock, decimals, duration } from "./format.js";
import { Picture } from "./pictures.js";
import * as player from "./player.js";
import { classTag, colourOf, store } from "./store.js";
import { ANSWERS } from "./verdicts.js";

const SURROUND = 2.6; // times the find's length
const WORDS = {
  "": "",
  saving: "saving…",
  failed: "not saved",
  yes: "✓ right",
  no: "✕ wrong",
  unsure: "? unsure",
};
const SIGNS = { yes: "✓", no: "✕", unsure: "?" };

function viewOf({ recording, onset, offset, low, high, highest, rate }) {
  const margin = Math.max(((offset - onset) * (SURROUND - 1)) / 2, 256 / rate);
  const [bottom, top] = high ? [low, high] : [0, highest];
  const room = (top - bottom) / 3;
  const band = {
    low: Math.max(0, Math.min(bottom, 0.45 * rate) - room),
    high: Math.min(rate / 2, top + room),
  };
  return { recording, start: onset - margin, stop: offset + margin, ...band };
}

function scaleOf({ onset, offset }, { low, high }) {
  const kilohertz = (edge) => Number((edge / 1000).toFixed(decimals((high - low) / 20_000)));
  return span("scale", `${duration(offset - onset)} · ${kilohertz(low)}–${kilohertz(high)} kHz`);
}

function captionOf({ recording, label, score, onset, seconds }, showsScore) {
  const name = store.names[recording];
  const time = seconds <= 60 ? `${clock(onset, 1)} s` : clock(onset);
  const stem = name.replace(/^.*\/|\.\w+$/g, "");
  return element(
    "div",
    { className: "caption", title: `${name} at ${clock(onset, 3)}` },
    ...classTag(label),
    showsScore && span("score", score.toFixed(2)),
    span("count", element("bdi", {}, `${stem} · ${time}`)),
  );
}

/** The answers, for the mouse. */
function buttonsFor(give) {
  const button = ({ answer, caption }) =>
    element("button", { title: caption, tabIndex: -1, onclick: () => give(answer) }, SIGNS[answer]);
  const buttons = span("buttons", ...ANSWERS.map(button));
  buttons.onclick = buttons.ondblclick = (event) => event.stopPropagation();
  return buttons;
}

export class Card {
  answer = null; // as it is saved
  rows = [];

  /** A `sampled` find hides its score, which would sway the verdict. */
  constructor(find, sampled, grid) {
    const { label, onset, offset, recording } = find;
    this.find = find;
    this.view = viewOf(find);
    const extent = span("extent");
    extent.style.left = this.share(onset);
    extent.style.right = `calc(100% - ${this.share(offset)})`;
    extent.style.borderBottomColor = colourOf(label);
    this.playhead = element("span", { className: "playhead", hidden: true });
    this.badge = span("answer name");
    const buttons = buttonsFor((answer) => grid.answer(answer, this));
    const overlays = [extent, this.playhead, scaleOf(find, this.view), this.badge, buttons];
    this.frame = element("div", { className: "picture" }, ...overlays);
    this.element = element("div", { className: "card" }, this.frame, captionOf(find, !sampled));
    this.element.ondblclick = () => grid.openContext();
    this.element.onclick = () => {
      grid.focus(this);
      this.play();
    };
    const data = { answer: "", recording: store.names[recording], label, onset, offset };
    Object.assign(this.element.dataset, data);
  }

  share(time) {
    return `${(100 * (time - this.view.start)) / (this.view.stop - this.view.start)}%`;
  }

  async load() {
    // In a hidden tab a card has no size.
    const width = (this.frame.clientWidth || 250) * devicePixelRatio;
    const height = (this.frame.clientHeight || 120) * devicePixelRatio;
    do {
      this.picture = await Picture.fetch(this.view, width, height);
      this.frame.querySelector("canvas")?.remove();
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
