/** As `arena.money.dollars`. @param {number} amount @param {boolean} [atMost] round up */
export function dollars(amount, atMost = false) {
  const places = amount >= 1 || amount === 0 ? 2 : Math.max(3, 1 - Math.floor(Math.log10(amount)));
  return amount.toLocaleString("en-US", {
    style: "currency",
    currency: "USD",
    maximumFractionDigits: places,
    roundingMode: atMost ? "ceil" : "halfExpand",
  });
}

/** @param {number} count */
export function tokens(count) {
  return count.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });
}

/** @param {number} perMillion */
function rate(perMillion) {
  return `$${Number(perMillion.toPrecision(6))}`.replace(/\.\d$/, "$&0");
}

/** OpenRouter writes "Vendor: Model", and the model alone fits better. @param {string} name */
export function shortName(name) {
  return name.replace(/^[^:]+: /, "");
}

/** Input and output price per million tokens, or a program's for each call. @param {Model} model */
export function price(model) {
  if (model.costPerCall !== null) return `${dollars(model.costPerCall)} a call`;
  if (model.inputPerMtok === null || model.outputPerMtok === null) return "price unknown";
  return model.free ? "free" : `${rate(model.inputPerMtok)} / ${rate(model.outputPerMtok)}`;
}

/** @param {Usage} usage */
export function usageLine({ firstTokenMs, tokensPerSecond, inputTokens, outputTokens, costUsd, costIsBound }) {
  return [
    firstTokenMs !== null && `${(firstTokenMs / 1000).toFixed(firstTokenMs < 100 ? 2 : 1)} s to first token`,
    tokensPerSecond !== null && `${Math.round(tokensPerSecond)} tok/s`,
    outputTokens !== null && `${inputTokens ?? "?"} in, ${outputTokens} out`,
    costIsBound ? `at most ${dollars(costUsd, true)}` : costUsd ? dollars(costUsd) : "no cost",
  ].filter(Boolean).join(" · ");
}
