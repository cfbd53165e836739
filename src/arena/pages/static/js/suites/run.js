// What the owner of a suite can do on its page: run it, open it to the team, delete it.
import { api } from "../api.js";
import { byName, searchModels } from "../catalog.js";
import { debounced, el, find, pause, say } from "../dom.js";
import { price, shortName } from "../format.js";

const MODELS_LISTED = 30;
const address = `/api/suites/${encodeURIComponent(find("#suite").dataset.id ?? "")}`;
const form = find("#run", document, HTMLFormElement);
const runButton = find("button", form, HTMLButtonElement);
const search = find("#model-search", form, HTMLInputElement);
/** @type {Set<string>} */
const chosen = new Set(JSON.parse(form.dataset.chosen ?? "[]"));
/** @type {Model[]} */
let models = [];
/** The request whose cost is on the screen, capped at that cost. @type {object | null} */
let quoted = null;
let quotes = 0;

/** @param {unknown} problem */
const complain = (problem) => say(find("#problem"), problem);

/** @param {string} id @param {string} name @param {string} note */
function choice(id, name, note) {
  const box = el("input", { type: "checkbox", checked: chosen.has(id) });
  box.oninput = () => (box.checked ? chosen.add(id) : chosen.delete(id));
  return el("label", { className: "check" }, box, name, el("span", { className: "muted" }, note));
}

function showModels() {
  const offered = searchModels(models, search.value).filter((model) => !chosen.has(model.fullId)).slice(0, MODELS_LISTED);
  const row = (/** @type {Model} */ model) => choice(model.fullId, shortName(model.name), price(model));
  const ticked = [...chosen].map((id) => {
    const model = models.find((each) => each.fullId === id);
    return model ? row(model) : choice(id, id, "");
  });
  const none = models.length ? "No model matches." : "No model can be called yet. The Compare page helps you set one up.";
  find("#model-choices").replaceChildren(...ticked, ...offered.map(row), ticked.length + offered.length ? "" : none);
}

async function showQuote() {
  const fields = new FormData(form);
  const number = (/** @type {string} */ name) => (fields.get(name) ? Number(fields.get(name)) : null);
  const request = { models: [...chosen], maxTokens: number("maxTokens"), maxCostUsd: number("maxCost"), allowOverBudget: fields.has("lift") };
  const turn = ++quotes;
  const quote = chosen.size
    ? await api("POST", `${address}/quote`, request).catch((error) => ({ description: error.message }))
    : { description: "" };
  if (turn !== quotes) return;
  quoted = quote.calls ? { ...request, maxCostUsd: quote.capUsd } : null;
  runButton.disabled = !quoted;
  find("#quote").textContent = quote.description;
}

/** @param {{isRunning: boolean, run: {done: number, total: number, isPaused: boolean, lines: string[]} | null}} suite */
function showRun({ isRunning, run }) {
  find("#running").hidden = !isRunning;
  form.hidden = isRunning;
  say(find("#last-run"), run && !isRunning ? run.lines.join("\n") || "The last run was cut short. Run it again to carry on." : null);
  if (!run) return;
  Object.assign(find("#running progress"), { max: run.total || 1, value: run.done });
  const words = `${run.done} of ${run.total} calls${run.isPaused ? ". Waiting out a rate limit" : ""}`;
  if (find("#running-words").textContent !== words) find("#running-words").textContent = words;
}

/** @param {Parameters<typeof showRun>[0]} suite */
async function follow(suite) {
  while (suite.isRunning) {
    showRun(suite);
    await pause(700);
    suite = await api("GET", address);
  }
  location.reload();
}

async function start() {
  const suite = await api("GET", address);
  if (suite.isRunning) return follow(suite);
  showRun(suite);
  /** @type {Catalog} */
  const catalog = await api("GET", "/api/models");
  models = catalog.models.filter((model) => model.usable).sort(byName);
  showModels();
  return showQuote();
}

const quoteSoon = debounced(showQuote, 200);
form.oninput = ({ target }) => {
  if (target === search) return showModels();
  quotes++;
  runButton.disabled = true;
  return quoteSoon();
};
search.onkeydown = (event) => event.key !== "Enter";
form.onsubmit = (event) => {
  event.preventDefault();
  complain(null);
  api("POST", `${address}/run`, quoted).then(follow).catch(complain);
};
find("#stop").onclick = () => api("DELETE", `${address}/run`).catch(complain);
start().catch(complain);
