import { el } from "../dom.js";

/** An answer while it streams: closed blocks, the open block, then text that the server has not rendered yet. */
export class LiveText {
  #text = "";
  #covered = 0;
  #closed = el("div");
  #open = el("div");
  #tail = el("span", { className: "tail" });
  #drawing = false;

  /** @param {HTMLElement} container */
  constructor(container) {
    container.replaceChildren(this.#closed, this.#open, this.#tail);
  }

  /** @param {string} text */
  add(text) {
    this.#text += text;
    this.#drawSoon();
  }

  /** The HTML is the server's, already sanitised. @param {{closed: string, open: string, covered: number}} patch */
  patch({ closed, open, covered }) {
    this.#closed.insertAdjacentHTML("beforeend", closed);
    this.#open.innerHTML = open;
    this.#covered = covered;
    this.#drawSoon();
  }

  #drawSoon() {
    if (this.#drawing) return;
    this.#drawing = true;
    requestAnimationFrame(() => {
      this.#drawing = false;
      this.#tail.textContent = this.#text.slice(this.#covered).replace(/^\n+/, "");
      this.#lineEnd().append(this.#tail);
    });
  }

  /** New words continue the line that they belong to, so that nothing jumps when they are rendered. */
  #lineEnd() {
    if (this.#text[this.#covered - 1] === "\n" && !this.#open.querySelector("pre")) return this.#open;
    let place = /** @type {Element} */ (this.#open);
    for (;;) {
      const last = [...place.children].findLast((child) => child !== this.#tail);
      if (!last?.matches("p, ul, ol, li, blockquote, h3, h4, h5, h6, .code, pre, pre > code")) return place;
      place = last;
    }
  }
}
