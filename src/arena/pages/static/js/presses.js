// One press is one action, on every page. The second click of a double click is dropped, and a control that
// started a write takes no press until the write has ended.
// A control marked `data-queues` takes presses while it writes. One marked `data-repeats` takes every click.

const CONTROLS = "button, input[type=checkbox]";
const LEAVING_MILLISECONDS = 5000; // a download looks like leaving too, and the page then stays

/** How many writes each button, checkbox or form waits for. @type {Map<Element, number>} */
const waiting = new Map();
/** The latest press: a control, a form, or a form with its button. @type {Element[]} */
let pressed = [];
let isHandlingPress = false;
let latestWriters = pressed;

/**
 * Holds the control whose press is being handled until `work` has ended. `api.js` does so for every write, so
 * only a handler that waits for something else before it writes needs to call this.
 * @template Result @param {Promise<Result>} work
 */
export function holdPressed(work) {
  if (isHandlingPress) hold((latestWriters = pressed), work);
  return work;
}

/** @param {Element[]} controls @param {Promise<unknown>} work */
function hold(controls, work) {
  /** @param {number} change */
  const count = (change) => {
    for (const control of controls) {
      const writes = (waiting.get(control) ?? 0) + change;
      if (writes) waiting.set(control, writes);
      else waiting.delete(control);
      // Unlike `disabled`, this keeps the keyboard's place.
      if (control.matches(CONTROLS)) control.ariaDisabled = writes ? "true" : null;
    }
  };
  count(1);
  work.then(() => count(-1), () => count(-1));
}

/** @param {Event} event @param {Element[]} controls @param {boolean} [isRepeat] */
function screen(event, controls, isRepeat = false) {
  if (isRepeat || controls.some((control) => waiting.has(control))) {
    event.preventDefault();
    event.stopImmediatePropagation();
    return;
  }
  pressed = controls.filter((control) => !control.matches("[data-queues]"));
  isHandlingPress = true;
  setTimeout(() => (isHandlingPress = false));
}

addEventListener("click", (event) => {
  const control = event.target instanceof Element && event.target.closest(CONTROLS);
  if (control && !control.matches("[data-repeats]")) screen(event, [control], event.detail > 1);
}, { capture: true });

addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  screen(event, event.submitter ? [form, event.submitter] : [form]);
  if (form.getAttribute("method") === "post") latestWriters = pressed;
}, { capture: true });

// On a slow line the old page stays in view while the next one loads.
addEventListener("beforeunload", () => {
  hold(latestWriters, new Promise((resolve) => setTimeout(resolve, LEAVING_MILLISECONDS)));
  latestWriters = [];
});
