// The Models page.
import { api } from "./api.js";
import { byName, problemsOf, searchModels } from "./catalog.js";
import { ask } from "./dialog.js";
import { el, find, say } from "./dom.js";
import { price, tokens } from "./format.js";
import { trainingTag } from "./picker.js";
import { showVariants } from "./variants.js";

const search = find("#search", document, HTMLInputElement);
const onlyFree = find("#free", document, HTMLInputElement);
const order = find("#order", document, HTMLSelectElement);

/** @param {Model} model */
const cost = (model) => (model.outputPerMtok === null ? Number.MAX_VALUE : model.outputPerMtok + (model.inputPerMtok ?? 0));

/** @type {Record<string, (one: Model, other: Model) => number>} */
const ORDERS = {
  name: byName,
  context: (one, other) => (other.contextTokens ?? 0) - (one.contextTokens ?? 0) || byName(one, other),
  price: (one, other) => cost(one) - cost(other) || byName(one, other),
};

/** @type {Model[]} */
let models = [];

async function load() {
  /** @type {Catalog} */
  const catalog = await api("GET", "/api/models");
  models = catalog.models;
  const noProvider = "No provider is set up, so this is a short built-in list. The Compare page shows the ways forward.";
  say(find("#problems"), catalog.hasProvider ? problemsOf(catalog) : noProvider);
  show();
  await showVariants(catalog);
}

function show() {
  const found = searchModels(models, search.value).filter((model) => !onlyFree.checked || (model.free && model.textOnly));
  find("#count").textContent = found.length === models.length ? `${models.length} in the catalog` : `${found.length} of ${models.length} match`;
  find("tbody").replaceChildren(...found.sort(ORDERS[order.value]).map(row));
}

/** @param {Model} model */
function row(model) {
  const tags = [
    ...model.capabilities.map((each) => each.replace("_", " ")),
    model.efforts.length > 0 && `effort: ${model.efforts[0]} to ${model.efforts.at(-1)}`,
    model.tier && `${model.tier} tier`,
    !model.textOnly && "not only text",
    !model.rated && "not rated",
  ];
  const setPrice = el("button", { type: "button", ariaLabel: `Set price of ${model.name}`, onclick: () => askPrice(model) }, "Set price");
  const compare = `/?${new URLSearchParams({ add: model.fullId })}`;
  return el("tr", {},
    el("th", { scope: "row" }, model.name, " ", !model.usable && el("span", { className: "tag warn" }, "no key"),
      model.retiresOn && el("span", { className: "tag warn" }, `Retires ${model.retiresOn}`),
      trainingTag(model),
      el("div", { className: "muted small plain" }, model.fullId)),
    el("td", { className: "number" }, price(model), " ", model.priceIsEditable && setPrice),
    el("td", { className: "number" }, model.contextTokens ? tokens(model.contextTokens) : "unknown"),
    el("td", {}, ...tags.flatMap((text) => (text ? [el("span", { className: "tag" }, text), " "] : []))),
    el("td", { className: "number" }, el("a", { href: compare, ariaLabel: `Compare ${model.name}` }, "Compare")),
  );
}

/** @param {Model} model */
function askPrice(model) {
  find("#price-title").textContent = `Price of ${model.name}`;
  ask("#price-dialog", { input: `${model.inputPerMtok ?? ""}`, output: `${model.outputPerMtok ?? ""}` }, async (fields) => {
    await api("PUT", "/api/models/price", { id: model.fullId, inputPerMtok: fields.get("input"), outputPerMtok: fields.get("output") });
    await load();
  });
}

search.oninput = order.onchange = show;
onlyFree.onchange = () => {
  if (onlyFree.checked) order.value = "context";
  show();
};
load().catch((error) => say(find("#problems"), error));
