// Numbers as people read them.

export const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
export const percent = (share) => `${Math.round(100 * share)}%`;
export const counted = (count, noun, plural = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

/** The decimals that tell apart two numbers a `step` apart. */
export const decimals = (step) => clamp(Math.ceil(-Math.log10(step) - 1e-9), 0, 6);

/** As 4.25, 1:04.25 or 2:01:04.25. */
export function clock(seconds, places = 0) {
  const [whole, fraction] = Math.max(0, seconds).toFixed(places).split(".");
  const parts = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  const shown = parts.slice(whole >= 3600 ? 0 : whole >= 60 || !places ? 1 : 2);
  const text = shown.map((part, place) => String(part).padStart(place ? 2 : 1, "0")).join(":");
  return fraction ? `${text}.${fraction}` : text;
}

const short = (number) => Number(number.toPrecision(3));

export function duration(seconds) {
  if (seconds < 1) return `${short(1000 * seconds)} ms`;
  if (seconds < 120) return `${short(seconds)} s`;
  return seconds < 7200 ? `${short(seconds / 60)} min` : `${short(seconds / 3600)} h`;
}

export const hertz = (value) =>
  value < 1000 ? `${short(value)} Hz` : `${short(value / 1000)} kHz`;
