// Saving, undoing and redoing. Changes go to the server one at a time, in the order of the keys.

import { post } from "./api.js";
import { emit, refresh } from "./store.js";

const done = [];
const undone = [];
let queue = Promise.resolve();
let pending = 0;

export const canUndo = () => done.length + pending > 0;
export const canRedo = () => undone.length > 0;

/** Resolves to whether `work` succeeded, which means that its change is on disk. */
function enqueue(work) {
  pending += 1;
  emit("saving", { state: "saving" });
  const settle = (error) => {
    pending -= 1;
    emit("saving", { state: error ? "failed" : pending ? "saving" : "saved", error });
    refresh();
    return !error;
  };
  return (queue = queue.then(work).then(() => settle(null), settle));
}

/** Does `step.forward`. `step.back` takes it back. */
export const perform = (step) =>
  enqueue(async () => {
    await step.forward();
    done.push(step);
    undone.length = 0;
  });

/**
 * Saves the edits that `makeEdits` gives when their turn comes, each `{recording, old, new}`.
 * `shown` is called once the table has changed, with "done", "undone" or "redone".
 */
export function edit(makeEdits, shown) {
  let inverse = null;
  async function send(how) {
    inverse = await post("edit", { edits: inverse ?? makeEdits() });
    await shown(how, inverse);
  }
  return perform({ forward: () => send(inverse ? "redone" : "done"), back: () => send("undone") });
}

function move(from, to, direction) {
  return enqueue(async () => {
    if (!from.length) return;
    await from.at(-1)[direction]();
    to.push(from.pop());
  });
}

export const undo = () => move(done, undone, "back");
export const redo = () => move(undone, done, "forward");

addEventListener("beforeunload", (event) => pending && event.preventDefault());
