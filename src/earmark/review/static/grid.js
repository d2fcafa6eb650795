// A batch of cards, and the keys that answer them. No card moves or changes until all are done.

import { Card } from "./card.js";
import { button, command, DIGITS } from "./commands.js";
import { $ } from "./dom.js";
import { clamp } from "./format.js";
import { edit } from "./history.js";
import { showInContext } from "./mark-tab.js";
import { askClass } from "./naming.js";
import * as player from "./player.js";
import { classNames, emit, on } from "./store.js";
import { ANSWERS, verdictRows } from "./verdicts.js";

export class Grid {
  cards = [];
  current = null;

  /** `answered` is called after each saved change, and `restored` with a batch that undo brings back. */
  constructor({ tab, container, toolbar, sampled, answered, restored = () => {} }) {
    Object.assign(this, { tab, container, sampled, answered, restored });
    const here = (rest) => command({ tab, when: () => this.current, ...rest });
    const other = (label) => label && this.answer({ other: label });
    const step = (place) => [-1, 1, -this.columns, this.columns][place];
    toolbar.append(
      button(
        here({
          keys: [" "],
          text: "Play, or stop",
          run: () => (player.isPlaying() ? player.stop() : this.current.play()),
        }),
        "Play",
      ),
      ...ANSWERS.map(({ answer, key, caption, text }) =>
        button(here({ keys: [key], text, run: () => this.answer(answer) }), caption),
      ),
      button(
        here({
          keys: ["c"],
          text: "It is another class",
          run: async () => other(await askClass()),
        }),
        "Another class",
      ),
      button(
        here({
          keys: ["o", "Enter"],
          text: "Open it in its context",
          run: () => this.openContext(),
        }),
        "Context",
      ),
    );
    here({
      keys: DIGITS,
      shown: ["1", "…", "9"],
      text: "It is the class with that number",
      run: (place) => other(classNames()[place]),
    });
    here({
      keys: ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"],
      text: "Go to another card",
      repeats: true,
      run: (place) =>
        this.visit(
          this.cards[
            clamp(this.cards.indexOf(this.current) + step(place), 0, this.cards.length - 1)
          ],
        ),
    });
    $("flatten").addEventListener("change", () => this.cards.forEach((card) => card.load()));
    on("palette", () => this.cards.forEach((card) => card.picture?.painted()));
  }

  get columns() {
    return getComputedStyle(this.container).gridTemplateColumns.split(" ").length;
  }

  /** Also while there are no cards. */
  get isFinished() {
    return this.cards.every((card) => card.answer);
  }

  fill(finds) {
    this.show(finds.map((find) => new Card(find, this.sampled, this)));
    for (const card of this.cards) card.load();
  }

  show(cards) {
    this.cards = cards;
    this.container.replaceChildren(...cards.map((card) => card.element));
    this.focus(cards[0] ?? null);
  }

  focus(card) {
    if (this.current) this.current.element.ariaCurrent = null;
    this.current = card;
    if (card) card.element.ariaCurrent = "true";
    card?.element.scrollIntoView({ block: "nearest" });
  }

  visit(card) {
    this.focus(card);
    if (card && $("autoplay").checked) card.play();
  }

  openContext() {
    const card = this.current;
    const leave = (answer) => {
      emit("show", this.tab);
      if (answer) this.answer(answer, card);
    };
    showInContext(card.find, { sampled: this.sampled, leave });
  }

  async answer(answer, card = this.current) {
    const { cards } = this;
    const { recording } = card.find;
    const after = {
      answer: answer.other === card.find.label ? "yes" : answer,
      rows: verdictRows(card.find, answer, this.sampled),
    };
    let before;
    const makeEdits = () => {
      before = { answer: card.answer, rows: card.rows };
      return [
        ...before.rows.map((old) => ({ recording, old })),
        ...after.rows.map((row) => ({ recording, new: row })),
      ];
    };
    const shown = (how) => {
      Object.assign(card, how === "undone" ? before : after).show(card.answer);
      if (how !== "done") {
        if (this.cards !== cards) {
          this.show(cards);
          this.restored(cards);
        }
        this.focus(card);
        emit("show", this.tab);
      }
      this.answered();
    };
    card.show("saving");
    // With none left open, the keys rest, so that one press too many changes no answer.
    const onward = [...cards.slice(cards.indexOf(card)), ...cards];
    this.visit(onward.find((one) => one.isOpen) ?? null);
    if (!(await edit(makeEdits, shown))) {
      card.show("failed");
      this.focus(this.current ?? card);
    }
  }
}
