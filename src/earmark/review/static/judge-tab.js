// The second tab: verdicts on the finds that would teach the model most.

import { get } from "./api.js";
import { button, command } from "./commands.js";
import { $, say } from "./dom.js";
import { Grid } from "./grid.js";
import { on, store, watcher } from "./store.js";

const BATCH = 20;

export function startJudgeTab() {
  const grid = new Grid({
    tab: "judge",
    container: $("suggestions"),
    toolbar: $("judge-buttons"),
    sampled: false,
    answered: () => grid.isFinished && ask(),
  });
  const more = button(
    command({ tab: "judge", keys: ["g"], text: "Skip these, and get new suggestions", run: ask }),
    "New suggestions",
  );
  const hasNews = watcher();
  let isAsking = false;
  let askedOf = null; // the search that the cards came from
  $("judge-more").append(more);

  async function ask() {
    if (isAsking || !store.state.search) return;
    const [{ cards }, answers] = [
      grid,
      () => JSON.stringify(grid.cards.map((card) => card.element.dataset.answer)),
    ];
    const [before, search] = [answers(), store.state.search];
    isAsking = true;
    grid.focus(null); // a key must not land on a card that the user has not seen
    render();
    try {
      const finds = await get("suggestions", { count: BATCH });
      // The user may have undone an answer meanwhile.
      if (grid.cards === cards && answers() === before) grid.fill(finds);
      askedOf = search;
    } finally {
      isAsking = false;
      grid.focus(grid.current ?? grid.cards.find((card) => card.isOpen) ?? null);
      render();
    }
  }

  function note({ classes, search, phase }) {
    if (grid.cards.length) return isAsking && "Choosing the next ones…";
    if (!classes.length) return "Mark one sound first. Others like it will then appear here.";
    if (!search && phase === "idle")
      return "No model could be learned from these marks. The problems at the top say why.";
    if (!search)
      return "Learning from your marks. The first suggestions will appear here in a moment.";
    if (isAsking || phase !== "idle") return "Looking for sounds like yours…";
    return "Every find has been answered. Mark any sounds that were missed, or go on to Precision.";
  }

  function render() {
    const { search } = store.state;
    say($("judge-note"), note(store.state));
    $("suggestions").ariaBusy = String(isAsking);
    more.disabled = isAsking || !search;
    more.classList.toggle(
      "primary",
      Boolean(grid.cards.length && search && search.serial !== askedOf?.serial),
    );
  }

  const news = ({ search, version }) => hasNews(version, search?.serial, search?.settled);
  on("state", (state) => {
    if (!state.search && grid.cards.length) grid.fill([]);
    if (store.tab === "judge" && grid.isFinished && !isAsking && news(state)) ask();
    render();
  });
  on("tab", ({ tab, isChosen }) => {
    const isUntouched = grid.cards.every((card) => card.isOpen);
    if (tab === "judge" && isChosen && (isUntouched || grid.isFinished) && news(store.state)) {
      grid.fill([]);
      ask();
    }
  });
}
