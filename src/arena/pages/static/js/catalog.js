/** Every word must stand in the model's name, id or capabilities. @param {Model[]} models @param {string} text */
export function searchModels(models, text) {
  const words = text.toLowerCase().split(/\s+/);
  return models.filter((model) => {
    const known = [model.name, model.fullId, model.variantOf && `variant ${model.variantOf}`, model.free ? "free" : "", ...model.capabilities].join(" ").toLowerCase();
    return words.every((word) => known.includes(word));
  });
}

/** @param {Model} one @param {Model} other */
export function byName(one, other) {
  return Number(other.usable) - Number(one.usable) || one.name.localeCompare(other.name, "en", { numeric: true });
}

/** @param {Catalog} catalog */
export function problemsOf(catalog) {
  return Object.entries(catalog.problems).map(([name, why]) => `The catalog of ${name} cannot be read: ${why}`).join(" ");
}
