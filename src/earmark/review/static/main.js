// The page: four tabs over one review.

import { button, command, showHelp } from "./commands.js";
import { $ } from "./dom.js";
import { startExportTab } from "./export-tab.js";
import { canRedo, canUndo, redo, undo } from "./history.js";
import { startJudgeTab } from "./judge-tab.js";
import { startMarkTab } from "./mark-tab.js";
import * as player from "./player.js";
import { startPrecisionTab } from "./precision-tab.js";
import { startStatus } from "./status.js";
import { connect, emit, on, store } from "./store.js";

const TABS = {
  mark: ["Mark", "Listen, and mark sounds"],
  judge: ["Judge", "Say which suggestions are right"],
  precision: ["Precision", "Measure precision, and choose thresholds"],
  export: ["Export", "Take the model and the events away"],
};
const tabButtons = {};

/** `isChosen` is false when undo or a card leads there, and the tab must stay as it was. */
function show(tab, isChosen = false) {
  if (tab === store.tab) return;
  player.stop();
  store.tab = tab;
  history.replaceState(null, "", `#${tab}`);
  for (const name in TABS) {
    $(name).hidden = name !== tab;
    tabButtons[name].ariaCurrent = String(name === tab);
  }
  emit("tab", { tab, isChosen });
}

for (const [tab, [caption, text]] of Object.entries(TABS)) {
  tabButtons[tab] = button(command({ keys: [tab[0]], text, run: () => show(tab, true) }), caption);
}
$("tabs").append(...Object.values(tabButtons));

const undoButton = button(
  command({ keys: ["z", "Ctrl+z"], text: "Undo", when: canUndo, run: undo }),
  "Undo",
);
const redoButton = button(
  command({ keys: ["Shift+z", "Ctrl+Shift+z", "Ctrl+y"], text: "Redo", when: canRedo, run: redo }),
  "Redo",
);
$("general").append(
  undoButton,
  redoButton,
  button(command({ keys: ["?"], text: "Show the keys", run: showHelp }), "Keys"),
);
function enableHistory() {
  undoButton.disabled = !canUndo();
  redoButton.disabled = !canRedo();
}
on("saving", enableHistory);
enableHistory();

startStatus();
await connect();
on("show", show);
on("choose", (tab) => show(tab, true));
startMarkTab();
startJudgeTab();
startPrecisionTab();
startExportTab();
show(Object.hasOwn(TABS, location.hash.slice(1)) ? location.hash.slice(1) : "mark", true);
emit("state", store.state);
