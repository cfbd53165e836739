/**
 * Makes an element. Strings among the children become text, never HTML.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {(Node | string | null | undefined | false)[]} children
 */
export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => typeof child === "string" || child instanceof Node));
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * The element that the page is known to have.
 * @template {Element} [Kind=HTMLElement]
 * @param {string} selector @param {ParentNode} [within] @param {new () => Kind} [_kind] for the type checker
 */
export function find(selector, within = document, _kind) {
  return /** @type {Kind} */ (within.querySelector(selector));
}

/** @param {string} id of a template element */
export function fromTemplate(id) {
  const template = find(`#${id}`, document, HTMLTemplateElement);
  return /** @type {HTMLElement} */ (template.content.children[0].cloneNode(true));
}

/** Shows a message or an error in its element, or hides the element. @param {HTMLElement} element @param {unknown} message */
export function say(element, message) {
  element.textContent = message instanceof Error ? message.message : String(message ?? "");
  element.hidden = !message;
}

/** Tells a screen reader. @param {string} message */
export function announce(message) {
  const line = el("p", {}, message);
  find("#announcer").append(line);
  setTimeout(() => line.remove(), 5000);
}

/** @param {() => unknown} work @param {number} milliseconds */
export function debounced(work, milliseconds) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, milliseconds);
  };
}

/** @param {number} milliseconds */
export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** @param {HTMLElement} button @param {string} text */
export async function copy(button, text) {
  const done = await navigator.clipboard?.writeText(text).then(() => true, () => false);
  button.textContent = done ? "Copied" : "Not copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}
