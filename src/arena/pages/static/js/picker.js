import { byName, searchModels } from "../catalog.js";
import { el, find } from "../dom.js";
import { price, tokens } from "../format.js";

const dialog = find("#picker", document, HTMLDialogElement);
const search = find("input", dialog, HTMLInputElement);
const list = find("#picker-list");

/** Opens the searchable list. @param {Model[]} models @param {(model: Model) => void} onChoose */
export function pickModel(models, onChoose) {
  // Models that cannot be called are offered only when there are no others.
  const usable = models.filter((model) => model.usable);
  const offered = (usable.length ? usable : models).filter((model) => model.textOnly).sort(byName);
  let found = offered;
  let active = 0;

  /** @param {Model | undefined} model */
  function choose(model) {
    if (!model) return;
    dialog.close();
    onChoose(model);
  }

  /** @param {number} index */
  function activate(index) {
    list.children[active]?.setAttribute("aria-selected", "false");
    active = Math.max(0, Math.min(index, found.length - 1));
    const option = list.children[active];
    option?.setAttribute("aria-selected", "true");
    option?.scrollIntoView({ block: "nearest" });
    search.setAttribute("aria-activedescendant", option?.id ?? "");
  }

  function show() {
    found = searchModels(offered, search.value).sort((one, other) => Number(other.rated) - Number(one.rated));
    list.replaceChildren(...found.map((model, at) => option(model, at, () => choose(model))));
    find("[role=status]", dialog).textContent = `${found.length} model${found.length === 1 ? "" : "s"}`;
    activate(0);
  }

  search.value = "";
  search.oninput = show;
  search.onkeydown = (event) => {
    if (event.isComposing || !["ArrowDown", "ArrowUp", "Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter") choose(found[active]);
    else if (event.key === "Escape") dialog.close();
    else activate(active + (event.key === "ArrowDown" ? 1 : -1));
  };
  dialog.showModal();
  show();
}

/** @param {Model} model @param {number} at @param {() => void} onclick */
function option(model, at, onclick) {
  const facts = [price(model), model.contextTokens && tokens(model.contextTokens)].filter(Boolean).join(" · ");
  return el("div", { id: `model-${at}`, role: "option", ariaSelected: "false", title: model.fullId, onclick },
    el("span", {}, model.name),
    el("span", { className: "muted small" }, model.provider),
    !model.rated && el("span", { className: "tag" }, "not rated"),
    el("span", { className: "muted small" }, facts),
  );
}
