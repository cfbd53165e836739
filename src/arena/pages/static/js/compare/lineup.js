import { el, find } from "../dom.js";
import { ModelChips } from "../model-chips.js";

const MAX_POOL = 100;

/** Who answers the next prompt: the chips in the composer, and how many of them Arena picks. */
export class Lineup extends ModelChips {
  /** False while a thread's contestants are not known to this page. */
  isKnown = true;
  /** The next turn keeps the thread's seats, so no models are sent. */
  keepsSeats = false;
  #pick = find("#pick", document, HTMLSelectElement);
  #inATurn;
  #same;

  /** @param {number} most contestants in a turn @param {() => void} onEdit @param {() => void} onUnfold */
  constructor(most, onEdit, onUnfold) {
    super(find("#composer .toolbar"), most, onEdit);
    this.#inATurn = most;
    this.#same = el("button", { type: "button", onclick: onUnfold }, "Same contestants", el("span", { className: "muted" }, "change"));
    this.#pick.onchange = () => this.edited();
  }

  /** How many Arena picks from the choices; 0 if all of them answer. */
  get pick() {
    return Number(this.#pick.value);
  }

  set pick(count) {
    this.#pick.value = `${count}`;
    this.#pick.value ||= "0";
    this.most = this.pick ? MAX_POOL : this.#inATurn;
  }

  /** The part of a turn's body that says who answers. */
  get request() {
    if (this.keepsSeats) return {};
    if (!this.pick) return { models: this.choices };
    const able = this.choices.filter(({ id }) => !this.needs.some((need) => this.model(id)?.lacks.includes(need)));
    return { models: able.length ? able : this.choices, pick: this.pick };
  }

  /** From now on the thread's seats answer, whoever sits in them. */
  fold() {
    Object.assign(this, { choices: [], pick: 0, isKnown: false, keepsSeats: true });
  }

  /** @param {Choice[]} choices who sits in the thread's seats */
  unfold(choices) {
    Object.assign(this, { choices, isKnown: true });
    this.show();
  }

  show() {
    super.show();
    const count = this.choices.length;
    if (!this.isKnown) this.list.replaceChildren(el("li", { className: "chip" }, this.#same));
    this.addButton.hidden ||= !this.isKnown;
    this.#pick.hidden = count < 3 && !this.pick;
    for (const option of this.#pick.options) option.disabled = Number(option.value) ? Number(option.value) > count : count > this.#inATurn;
  }

  /** @param {boolean} [redraw] */
  edited(redraw) {
    this.keepsSeats = false;
    this.pick = Math.min(this.pick, this.choices.length);
    super.edited(redraw);
  }
}
