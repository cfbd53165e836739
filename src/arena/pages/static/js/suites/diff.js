// A diff's answers, which come a page at a time and only when the reader asks.
import { send } from "../api.js";
import { el, find, say } from "../dom.js";
import { holdPressed } from "../presses.js";

/** Puts a page of cases in the place of the row that holds its button. @param {HTMLElement} button */
async function showPage(button) {
  const reply = await send("POST", `${location.pathname}${location.search}&page=${button.dataset.page}`);
  const { content } = el("template", { innerHTML: await reply.text() });
  const first = content.querySelector("article");
  button.parentElement?.replaceWith(content);
  first?.focus();
}

find("#suite").onclick = (event) => {
  const button = /** @type {Element} */ (event.target).closest("button");
  if (!button?.dataset.page) return;
  say(find("#problem"), null);
  holdPressed(showPage(button)).catch((problem) => say(find("#problem"), problem));
};
