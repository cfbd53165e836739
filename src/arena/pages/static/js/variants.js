// The variants on the Models page: listing, making, editing, sharing and deleting them.
import { api } from "./api.js";
import { ask } from "./dialog.js";
import { el, find, say } from "./dom.js";
import { ModelChips } from "./model-chips.js";

/**
 * @typedef {{name: string, model: string, system: string | null, template: string | null, temperature: number | null,
 *   topP: number | null, seed: number | null, stop: string[] | null, responseFormat: any}} VariantFields
 * @typedef {VariantFields & {id: number | null, fullId: string | null, maker: string | null, shared: boolean, canEdit: boolean}} Variant
 */

const section = find("#variants");
const error = find("[role=alert]", section);
const isTeam = "member" in document.body.dataset;
const chips = new ModelChips(find("#variant-model"), 1, () => {});

/** @param {Catalog} catalog */
export async function showVariants(catalog) {
  chips.setCatalog({ ...catalog, variants: [] });
  find("#new-variant").onclick = () => edit({});
  await load();
}

/** @param {Partial<Variant>} variant one with no id is new */
function edit(variant) {
  const { id, model, stop, responseFormat } = variant;
  find("#variant-title").textContent = id ? `Edit ${variant.name}` : "New variant";
  find("#variant-is-new").hidden = !id;
  chips.names = model ? [model] : [];
  const values = {
    ...Object.fromEntries(/** @type {const} */ (["name", "system", "template", "temperature", "topP", "seed"]).map((key) => [key, `${variant[key] ?? ""}`])),
    stop: (stop ?? []).map((text) => text.replaceAll("\n", "\\n")).join("\n"),
    responseFormat: responseFormat ? JSON.stringify(responseFormat) : "",
  };
  ask("#variant-dialog", values, async (fields) => {
    if (!chips.names.length) throw new Error("Choose the variant's model.");
    const body = { ...bodyOf(fields), model: chips.names[0] };
    if (variant.system === "") body.system ??= "";
    await (id ? api("PUT", `/api/variants/${id}`, body) : api("POST", "/api/variants", body));
    await load();
  });
}

/** @param {FormData} fields */
function bodyOf(fields) {
  const text = (/** @type {string} */ name) => String(fields.get(name)).replaceAll("\r\n", "\n") || null;
  const number = (/** @type {string} */ name) => (text(name) === null ? null : Number(text(name)));
  let responseFormat;
  try {
    responseFormat = JSON.parse(text("responseFormat") ?? "null");
  } catch {
    throw new Error('The response format must be JSON, such as {"type": "json_object"}.');
  }
  const stop = text("stop")?.split("\n").filter(Boolean).map((line) => line.replaceAll("\\n", "\n")) ?? null;
  return { name: text("name"), system: text("system"), template: text("template"), temperature: number("temperature"), topP: number("topP"), seed: number("seed"), stop, responseFormat };
}

async function load() {
  /** @type {Variant[]} */
  const variants = await api("GET", "/api/variants");
  find("ul", section).replaceChildren(...variants.map(item));
}

/** @param {Variant} variant */
function item(variant) {
  const { id, name, model, fullId, maker, shared, canEdit } = variant;
  /** @param {string} label @param {() => unknown} onclick */
  const button = (label, onclick) => el("button", { type: "button", className: "quiet", ariaLabel: `${label} ${name}`, onclick }, label);
  const share = () => api("PUT", `/api/variants/${id}/sharing`, { shared: !shared }).then(() => say(error, null), (problem) => say(error, problem)).then(load);
  const remove = () => {
    find("#delete-variant-title").textContent = `Delete ${name}?`;
    ask("#delete-variant-dialog", {}, () => api("DELETE", `/api/variants/${id}`).then(load));
  };
  const settings = Object.entries({ temperature: variant.temperature, top_p: variant.topP, seed: variant.seed, stop: variant.stop, format: variant.responseFormat?.type })
    .flatMap(([key, value]) => (value === null || value === undefined ? [] : `${key} ${JSON.stringify(value)}`));
  const origin = id === null ? "from the settings file" : isTeam && (shared ? "shared" : `private to ${maker ?? "you"}`);
  return el("li", {},
    el("div", { className: "about" },
      el("div", { className: "row" },
        el("strong", {}, name),
        el("span", { className: "muted small" }, [model, ...settings, fullId?.slice(name.length)].filter(Boolean).join(" · ")),
        origin && el("span", { className: "tag" }, origin),
        !fullId && el("span", { className: "tag warn" }, "its model is unavailable")),
      ...Object.entries({ "System prompt": variant.system, Template: variant.template }).map(([label, text]) => text
        ? el("details", { className: "small" }, el("summary", {}, `${label}: `, el("span", { className: "muted" }, text.slice(0, 200))), el("p", { dir: "auto" }, text))
        : null)),
    el("div", { className: "row" },
      (shared || !maker) && el("a", { className: "button quiet", href: `/?${new URLSearchParams({ add: name })}`, ariaLabel: `Compare ${name}` }, "Compare"),
      button("Copy", () => edit({ ...variant, id: null, name: `${name}-2` })),
      canEdit && button("Edit", () => edit(variant)),
      id !== null && "mayShare" in section.dataset && button(shared ? "Make private" : "Share", share),
      canEdit && button("Delete", remove)),
  );
}
