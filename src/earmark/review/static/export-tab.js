// The last tab: a summary of each class, and the downloads.

import { coalesced, get, getBytes } from "./api.js";
import { $, element } from "./dom.js";
import { counted } from "./format.js";
import { describe, pointAt } from "./precision-tab.js";
import { classTag, on, store, watcher } from "./store.js";

const buttons = [...document.querySelectorAll("[data-form]")];

async function download(form) {
  const { name, bytes } = await getBytes("export", { form });
  const href = URL.createObjectURL(new Blob([bytes]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const summarise = coalesced(async () => {
  const row = async ({ name, right, wrong, threshold, found }) => {
    const measured = threshold !== null && (await get("precision", { label: name, count: 0 }));
    const cells = [
      right,
      wrong,
      threshold?.toFixed(2),
      found,
      measured ? describe(pointAt(measured.curve, threshold)) : "not learned yet",
    ];
    return element(
      "tr",
      {},
      element("td", {}, ...classTag(name)),
      ...cells.map((cell) => element("td", {}, String(cell ?? "–"))),
    );
  };
  $("summary").tBodies[0].replaceChildren(...(await Promise.all(store.state.classes.map(row))));
});

function caveats({ search, unlearned }) {
  if (!search) return ["There is no model yet. Mark a sound first."];
  const [total, done] = [store.names.length, search.finished - search.unread];
  return [
    unlearned > 0 && `This model has not learned your last ${counted(unlearned, "change")}.`,
    search.share < 1 &&
      `The search is not finished: the events are only those of ${done} of ${counted(total, "recording")}.`,
    search.unread > 0 && `${counted(search.unread, "recording")} could not be read.`,
  ].filter(Boolean);
}

export function startExportTab() {
  for (const button of buttons) button.onclick = () => download(button.dataset.form);
  const hasChanged = watcher();
  function update() {
    if (store.tab !== "export") return;
    const { search, classes, table, version } = store.state;
    const warnings = caveats(store.state);
    $("export-state").textContent =
      warnings.join(" ") ||
      `The model is up to date, and has searched ${counted(store.names.length, "recording")}.`;
    $("export-state").className = warnings.length ? "warning" : "";
    $("table-path").textContent = table;
    $("summary").hidden = !classes.length;
    for (const button of buttons)
      button.disabled = !search || (button.dataset.form !== "model" && !search.finished);
    if (
      hasChanged(
        version,
        search?.serial,
        search?.settled,
        classes.map((one) => one.threshold),
      )
    )
      summarise();
  }
  on("state", update);
  on("tab", update);
}
