// The header and the banners: what the learner is doing, what is saved, and what has gone wrong.

import { Gone, post } from "./api.js";
import { $, element, say } from "./dom.js";
import { counted, percent } from "./format.js";
import { on, refresh, store } from "./store.js";

/** The words, and the share that is done: null if that is not known, and undefined at rest. */
function activity({ phase, phaseSeconds, trainingSeconds, search, canLearn, unlearned }) {
  if (phase === "waiting") return ["About to learn", null];
  if (phase === "learning") {
    // The last training is the best guide to this one.
    return [
      `Learning, ${Math.floor(phaseSeconds)} s`,
      phaseSeconds < trainingSeconds ? phaseSeconds / trainingSeconds : null,
    ];
  }
  if (search && search.share < 1) return [`Searching, ${percent(search.share)}`, search.share];
  if (!canLearn) return ["This model's method cannot learn more"];
  return [search ? (unlearned ? "The last changes are not learned" : "Model up to date") : ""];
}

function render(state) {
  const [words, share] = store.isGone ? [""] : activity(state);
  $("phase").textContent = words;
  $("progress").hidden = share === undefined;
  if (share === null) $("progress").removeAttribute("value");
  else $("progress").value = share ?? 0;
  $("gone").hidden = !store.isGone;
  $("saved").title = state.table;
  say($("problem-count"), state.problemCount && counted(state.problemCount, "problem"));
  $("vanished").hidden = !state.vanished;
  $("vanished").firstElementChild.textContent =
    `The table was changed elsewhere, and now lacks ${counted(state.vanished, "row")} that you saved here.`;
}

function showProblems() {
  const { problems, problemCount } = store.state;
  const lines =
    problemCount > problems.length
      ? [...problems, `and ${problemCount - problems.length} more`]
      : problems;
  $("problems")
    .querySelector("ul")
    .replaceChildren(...lines.map((line) => element("li", {}, line)));
  $("problems").showModal();
}

function fail(error, lead = "") {
  if (error instanceof Gone) return refresh();
  $("failure").hidden = false;
  $("failure").firstElementChild.textContent = lead + error.message;
}

export function startStatus() {
  on("state", render);
  on("saving", ({ state, error }) => {
    $("saved").dataset.state = state;
    $("saved").textContent = { saving: "Saving…", saved: "✓ Saved", failed: "Not saved" }[state];
    if (error) fail(error, "Not saved: ");
  });
  addEventListener("unhandledrejection", (event) => {
    if (event.reason instanceof Gone) event.preventDefault();
    fail(event.reason);
  });
  $("failure").lastElementChild.onclick = () => ($("failure").hidden = true);
  $("problem-count").onclick = showProblems;
  $("restore").onclick = () => post("vanished", { restore: true }).then(refresh);
  $("accept").onclick = () => post("vanished", { restore: false }).then(refresh);
}
