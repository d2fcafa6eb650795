// Playing a box of a recording. A long one comes in clips, each fetched while the last one plays.

import { getBytes } from "./api.js";
import { $ } from "./dom.js";

let context = null;
let playing = null;

export const isPlaying = () => playing !== null;

export function stop() {
  const stopped = playing;
  playing = null;
  stopped?.sources.forEach((source) => source.stop());
  stopped?.follow(null);
}

/** Plays `box`, a view. `follow` gets the time and the speed for each frame, and then null. */
export async function play(box, follow) {
  stop();
  context ??= new AudioContext();
  const own = (playing = { sources: [], follow });
  try {
    for (let start = box.start, due = 0, ended = null; ;) {
      const clip = await getBytes("sound", { ...box, start, speed: $("speed").value });
      const buffer = await context.decodeAudioData(clip.bytes);
      if (playing !== own) return;
      const source = new AudioBufferSourceNode(context, { buffer });
      source.connect(context.destination);
      source.start((due = Math.max(due, context.currentTime)));
      own.sources = [...own.sources.slice(-1), source];
      if (!ended) track(own, box.start, due, clip.speed);
      await ended;
      ended = new Promise((resolve) => (source.onended = resolve));
      [start, due] = [clip.stop, due + buffer.duration];
      if (start > box.stop - 1e-4) {
        await ended;
        break;
      }
    }
  } finally {
    if (playing === own) stop();
  }
}

function track(own, start, began, speed) {
  if (playing !== own) return;
  own.follow(start + (context.currentTime - began) * speed, speed);
  requestAnimationFrame(() => track(own, start, began, speed));
}

/** The box in which to hear a sound: with a little of what comes before and after it. */
export function around({ onset, offset }, { seconds, rate }) {
  const margin = Math.min(0.25, Math.max((offset - onset) / 4, 4000 / rate));
  return { start: Math.max(0, onset - margin), stop: Math.min(seconds, offset + margin) };
}
