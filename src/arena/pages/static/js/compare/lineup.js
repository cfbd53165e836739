import { el, find } from "../dom.js";
import { price, shortName } from "../format.js";
import { pickModel } from "../picker.js";

const MAX_POOL = 100;

/** Who answers the next prompt: the chips in the composer. */
export class Lineup {
  /** Null while a thread's contestants are not known to this page. @type {Choice[] | null} */
  choices = [];
  /** The next turn keeps the thread's seats, so no models are sent. */
  keepsSeats = false;
  /** @type {Model[]} */
  models = [];
  #list = find("#lineup");
  #add = find("#add-model", document, HTMLButtonElement);
  #pick = find("#pick", document, HTMLSelectElement);
  #most;
  #onEdit;

  /** @param {number} most contestants in a turn @param {() => void} onEdit */
  constructor(most, onEdit) {
    this.#most = most;
    this.#onEdit = onEdit;
    this.#add.onclick = () => pickModel(this.models, (model) => this.add(model));
    this.#pick.onchange = () => this.#edited();
  }

  /** How many Arena picks from the choices; 0 if all of them answer. */
  get pick() {
    return Number(this.#pick.value);
  }

  set pick(count) {
    this.#pick.value = `${count}`;
    this.#pick.value ||= "0";
  }

  /** The part of a turn's body that says who answers. */
  get request() {
    return this.keepsSeats ? {} : { models: this.choices ?? [], ...(this.pick && { pick: this.pick }) };
  }

  /** @param {string} id */
  model(id) {
    return this.models.find((model) => model.fullId === id);
  }

  /** @param {Model} model */
  add(model) {
    const kept = this.pick ? this.choices : this.choices?.slice(0, this.#most - 1);
    this.choices = [...(kept ?? []), { id: model.fullId, effort: model.defaultEffort }];
    this.#edited();
  }

  show() {
    const count = this.choices?.length ?? 0;
    const hadFocus = this.#list.contains(document.activeElement) || document.activeElement === this.#add;
    const same = el("button", { type: "button", onclick: () => this.#add.click() }, "Same contestants", el("span", { className: "muted" }, "change"));
    this.#list.replaceChildren(...(this.choices?.map((choice) => this.#chip(choice)) ?? [el("li", { className: "chip" }, same)]));
    this.#add.hidden = !this.choices || count >= (this.pick ? MAX_POOL : this.#most);
    this.#pick.hidden = !this.choices || (count < 3 && !this.pick);
    for (const option of this.#pick.options) option.disabled = Number(option.value) ? Number(option.value) > count : count > this.#most;
    if (hadFocus) (this.#add.hidden ? find("#prompt") : this.#add).focus();
  }

  #edited() {
    this.keepsSeats = false;
    const count = this.choices?.length ?? 0;
    if (this.pick > count) this.pick = count;
    this.show();
    this.#onEdit();
  }

  /** @param {Choice} choice */
  #chip(choice) {
    const model = this.model(choice.id);
    const name = shortName(model?.name ?? choice.id);
    const swap = () => pickModel(this.models, (other) => {
      Object.assign(choice, { id: other.fullId, effort: other.defaultEffort });
      this.#edited();
    });
    const remove = () => {
      this.choices = this.choices?.filter((each) => each !== choice) ?? [];
      this.#edited();
    };
    return el("li", { className: "chip" },
      el("button", { type: "button", title: `${choice.id}: choose another`, onclick: swap },
        el("span", {}, name), el("span", { className: "muted" }, model ? price(model) : "unavailable")),
      model && model.efforts.length > 0 && this.#effortControl(choice, model),
      el("button", { type: "button", className: "quiet", ariaLabel: `Remove ${name}`, onclick: remove }, "×"),
    );
  }

  /** @param {Choice} choice @param {Model} model */
  #effortControl(choice, model) {
    const options = ["", ...model.efforts].map((value) => el("option", { value, selected: value === (choice.effort ?? "") }, value || "default"));
    const control = el("select", { ariaLabel: `Effort of ${model.name}`, title: "Reasoning effort" }, ...options);
    control.onchange = () => {
      choice.effort = control.value || null;
      this.keepsSeats = false;
      this.#onEdit();
    };
    return control;
  }
}
