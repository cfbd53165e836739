import { el } from "./dom.js";
import { price, shortName } from "./format.js";
import { pickModel, trainingTag, unmet } from "./picker.js";

/** Chosen models and variants, each a chip with its effort, and a button that adds one. Link css/picker.css. */
export class ModelChips {
  /** @type {Choice[]} */
  choices = [];
  /** Programs and variants too. @type {Model[]} */
  models = [];
  /** What the cases ask of a model: "images", "documents" or "tools". @type {string[]} */
  needs = [];
  list = el("ul", { className: "chips", ariaLabel: "Contestants" });
  addButton = el("button", { type: "button", ariaHasPopup: "dialog", disabled: true }, "+ Model"); // until the catalog has come
  most;
  #onEdit;

  /** @param {HTMLElement} within a `.row` @param {number} most choices @param {() => void} onEdit */
  constructor(within, most, onEdit) {
    this.most = most;
    this.#onEdit = onEdit;
    this.addButton.onclick = () => pickModel(this.models, (model) => this.add(model), this.needs);
    within.prepend(this.list, this.addButton);
  }

  /** @param {Catalog} catalog from /api/models */
  setCatalog(catalog) {
    this.models = [...catalog.programs, ...catalog.variants, ...catalog.models];
    this.addButton.disabled = false;
    this.show();
  }

  /** As the API and the commands take them: `id` or `id@effort`. Set them after the catalog. */
  get names() {
    return this.choices.map(({ id, effort }) => (effort ? `${id}@${effort}` : id));
  }

  set names(names) {
    this.choices = names.map((name) => {
      const [, id, effort] = (!this.model(name) && /^(.*)@(\w+)$/.exec(name)) || [name, name];
      return { id: this.model(id)?.fullId ?? id, effort: effort ?? null };
    });
    this.show();
  }

  /** @param {string} id */
  model(id) {
    return this.models.find((model) => model.fullId === id || model.id === id);
  }

  /** @param {Model} model */
  add(model) {
    this.choices = [...this.choices.slice(0, this.most - 1), { id: model.fullId, effort: model.defaultEffort }];
    this.edited();
  }

  show() {
    const hadFocus = this.list.contains(document.activeElement) || document.activeElement === this.addButton;
    this.list.replaceChildren(...this.choices.map((choice) => this.#chip(choice)));
    this.addButton.hidden = this.choices.length >= this.most;
    if (hadFocus) (this.addButton.hidden ? this.list.lastElementChild?.querySelector("button") : this.addButton)?.focus();
  }

  /** @param {boolean} [redraw] */
  edited(redraw = true) {
    if (redraw) this.show();
    this.#onEdit();
  }

  /** @param {Choice} choice */
  #chip(choice) {
    const model = this.model(choice.id);
    const name = shortName(model?.name ?? choice.id);
    const warning = model ? unmet(model, this.needs) : "unavailable";
    const swap = () => pickModel(this.models, (other) => {
      Object.assign(choice, { id: other.fullId, effort: other.defaultEffort });
      this.edited();
    }, this.needs);
    const remove = () => {
      this.choices = this.choices.filter((each) => each !== choice);
      this.edited();
    };
    return el("li", { className: "chip" },
      el("button", { type: "button", title: `${choice.id}: choose another`, onclick: swap },
        el("span", {}, name), el("span", { className: warning ? "tag warn" : "muted" }, warning || (model && price(model))), model && trainingTag(model)),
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
      this.edited(false);
    };
    return control;
  }
}
