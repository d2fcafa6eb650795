// Making elements. Children are added as nodes or as text, so no label or name becomes markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const span = (className, ...children) => element("span", { className }, ...children);

/** Shows `text` in the element, or hides the element if there is none. */
export function say(target, text) {
  target.hidden = !text;
  target.textContent = text || "";
}

/** A cleared context whose unit is a CSS pixel, on a canvas as sharp as the screen. */
export function sharpContext(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11px system-ui, sans-serif";
  return context;
}

/** Calls `move` with each pointer event until the button is released, and then `end`. */
export function drag(down, move, end = () => {}) {
  const target = down.currentTarget;
  const over = new AbortController();
  const options = { signal: over.signal };
  target.setPointerCapture(down.pointerId);
  target.addEventListener("pointermove", move, options);
  target.addEventListener("lostpointercapture", end, options);
  target.addEventListener("lostpointercapture", () => over.abort(), options);
}
