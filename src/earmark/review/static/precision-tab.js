// The third tab: verdicts on a random sample, the precision that they show, and the threshold.

import { coalesced, get, post } from "./api.js";
import { drawChart } from "./chart.js";
import { command } from "./commands.js";
import { $, element, say } from "./dom.js";
import { counted, percent } from "./format.js";
import { Grid } from "./grid.js";
import { perform } from "./history.js";
import { classTag, emit, on, store, watcher } from "./store.js";

const BATCH = 12;
const slider = $("threshold");
let grid;
let label = null;
let measured = null;
let unsaved = null; // the threshold that the slider shows, until the server reports it

const learned = () => store.state.classes.filter((one) => one.threshold !== null);
const savedThreshold = () => learned().find((one) => one.name === label)?.threshold;

/** The point of a `curve` that is nearest to the `threshold`. */
export const pointAt = (curve, threshold) =>
  curve.reduce((best, one) =>
    Math.abs(one.threshold - threshold) < Math.abs(best.threshold - threshold) ? one : best,
  );

/** Rounded outwards, so that the range claims no more than is known. */
export function describe({ finds, value, low, high }) {
  if (!finds) return "no finds";
  if (value === null) return "not measured yet";
  return low === high
    ? `${percent(value)} (all judged)`
    : `${percent(value)} (${Math.floor(100 * low)} to ${Math.ceil(100 * high)}%)`;
}

const load = coalesced(async () => {
  const asked = label;
  if (savedThreshold() === undefined) return;
  const answer = await get("precision", { label: asked, count: BATCH });
  if (asked !== label) return;
  measured = answer;
  if (grid.isFinished) grid.fill(answer.draws);
  render();
});

function choose(name) {
  [label, measured, unsaved] = [name, null, null];
  grid.fill([]);
  render();
  load();
}

function basis({ finds, taught, sampled }) {
  const { share, dormant } = measured;
  const rest = finds - taught;
  return [
    rest > sampled &&
      `You have judged a random ${sampled} of ${counted(rest, taught ? "other find" : "find")}; more verdicts narrow the range.`,
    taught > 0 &&
      `The model learned from your answers to ${counted(taught, "find")}. Those are counted as they are, so it may do worse on new audio than here.`,
    dormant > 0 &&
      `${counted(dormant, "verdict")} will count once the cards that were drawn before them are answered.`,
    share < 1 && `This is for the ${percent(share)} of the audio that was searched first.`,
    store.state.unlearned > 0 &&
      "A newer model is on its way, and the figures will change with it.",
    "Precision says nothing about sounds that were missed.",
  ];
}

function render() {
  const threshold = unsaved ?? savedThreshold();
  for (const part of $("precision").querySelectorAll("aside, section"))
    part.hidden = threshold === undefined;
  say(
    $("precision-note"),
    threshold === undefined &&
      "Once there is a model, you can measure here how many of its finds are right.",
  );
  if (threshold === undefined) return;
  for (const tab of $("precision-classes").children) tab.ariaSelected = String(tab.title === label);
  slider.value = threshold;
  $("threshold-value").value = threshold.toFixed(2);
  drawChart(measured?.curve ?? [], threshold);
  const point = measured && pointAt(measured.curve, threshold);
  $("estimate").replaceChildren(
    ...(point
      ? [`${counted(point.finds, "find")}, precision `, element("strong", {}, describe(point))]
      : []),
  );
  if (point && !point.finds) $("estimate").textContent = "Nothing scores this high.";
  $("basis").replaceChildren(
    ...(point ? basis(point) : []).filter(Boolean).map((text) => element("span", {}, text)),
  );
  say(
    $("sample-note"),
    measured && !grid.cards.length && "No find of this class is left to judge.",
  );
}

function saveThreshold() {
  const name = label;
  let threshold = slider.valueAsNumber;
  let isFirst = true;
  // Undoing and redoing both swap it with the one that the server has.
  async function swap() {
    const sent = threshold;
    threshold = await post("threshold", { label: name, threshold });
    if (!isFirst) {
      emit("show", "precision");
      if (name !== label) choose(name);
      unsaved = sent;
    }
    isFirst = false;
  }
  perform({ forward: swap, back: swap }).then((isSaved) => isSaved || (unsaved = null));
}

export function startPrecisionTab() {
  const restored = ([card]) => ([label, unsaved] = [card.find.label, null]);
  grid = new Grid({
    tab: "precision",
    container: $("sample"),
    toolbar: $("sample-buttons"),
    sampled: true,
    answered: load,
    restored,
  });
  slider.addEventListener("input", () => {
    unsaved = slider.valueAsNumber;
    render();
  });
  slider.addEventListener("change", saveThreshold);
  const here = (rest) => command({ tab: "precision", when: () => learned().length, ...rest });
  here({
    keys: ["-", "+", "="],
    shown: ["-", "+"],
    text: "Lower or raise the threshold",
    run(place) {
      slider.stepUp(place ? 5 : -5);
      for (const type of ["input", "change"]) slider.dispatchEvent(new Event(type));
    },
  });
  here({
    keys: ["PageUp", "PageDown"],
    text: "The previous or the next class",
    run(down) {
      const names = learned().map((one) => one.name);
      choose(names.at((names.indexOf(label) + (down ? 1 : -1)) % names.length));
    },
  });

  const [classesChanged, modelChanged, answersChanged] = [watcher(), watcher(), watcher()];
  function update() {
    if (store.tab !== "precision") return;
    const { search, version } = store.state;
    const names = learned().map((one) => one.name);
    if (unsaved === savedThreshold()) unsaved = null;
    if (classesChanged(names)) {
      const tab = (name) =>
        element(
          "button",
          { role: "tab", title: name, onclick: () => choose(name) },
          ...classTag(name),
        );
      $("precision-classes").replaceChildren(...names.map(tab));
    }
    const isNewModel = modelChanged(search?.serial, search?.share === 1);
    if (!names.includes(label) || (isNewModel && grid.cards.every((card) => card.isOpen)))
      choose(names.includes(label) ? label : names[0]);
    if (answersChanged(version, search?.serial, search?.settled)) load();
    render();
  }
  on("state", update);
  on("tab", update);
}
