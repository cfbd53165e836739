// Choosing contestants for a suite, the cost of their answers, and the run itself.
import { api } from "../api.js";
import { debounced, find, pause, say } from "../dom.js";
import { ModelChips } from "../model-chips.js";

/** @typedef {{isRunning: boolean, run: {done: number, total: number, isPaused: boolean, lines: string[]} | null}} SuiteState */

const POLL_MILLISECONDS = 700;
const address = `/api/suites/${encodeURIComponent(find("#suite").dataset.id ?? "")}`;
const form = find("#run", document, HTMLFormElement);
const runButton = find("button.primary", form, HTMLButtonElement);
const chips = new ModelChips(find("#contestants"), Number(form.dataset.most), edited);
const quoteSoon = debounced(showQuote, 200);
/** The request whose cost is on the screen, bounded by that cost. @type {object | null} */
let quoted = null;
let quotes = 0;

/** @param {unknown} problem */
const complain = (problem) => say(find("#problem"), problem);

function edited() {
  quotes++;
  quoted = null;
  runButton.disabled = true;
  quoteSoon();
}

async function showQuote() {
  const fields = new FormData(form);
  const number = (/** @type {string} */ name) => (fields.get(name) ? Number(fields.get(name)) : null);
  const limits = { maxTokens: number("maxTokens"), maxCostUsd: number("maxCost"), allowOverBudget: fields.has("lift") };
  const request = { models: chips.names, fresh: fields.has("fresh"), ...limits };
  const turn = ++quotes;
  const quote = request.models.length
    ? await api("POST", `${address}/quote`, request).catch((error) => ({ description: error.message }))
    : { description: chips.models.some((model) => model.usable) ? "" : "No model can be called yet. The Compare page helps you set one up." };
  if (turn !== quotes) return;
  quoted = quote.affordable ? { ...request, quotedUsd: quote.capUsd } : null;
  runButton.disabled = !quoted;
  find("#quote").textContent = quote.description;
}

/** @param {SuiteState} suite */
function showRun({ isRunning, run }) {
  find("#running").hidden = !isRunning;
  form.hidden = isRunning;
  say(find("#last-run"), run && !isRunning ? run.lines.join("\n") || "The last run was cut short. Run it again to carry on." : null);
  if (!run) return;
  Object.assign(find("#running progress"), { max: run.total || 1, value: run.done });
  const words = `${run.done} of ${run.total} calls${run.isPaused ? ". Waiting out a rate limit" : ""}`;
  if (find("#running-words").textContent !== words) find("#running-words").textContent = words;
}

/** Asks until the server answers, since the run goes on without this page. @returns {Promise<SuiteState>} */
async function state() {
  for (let failures = 0; ; failures++) {
    try {
      const suite = await api("GET", address);
      if (failures) complain(null);
      return suite;
    } catch (error) {
      const { status, message } = /** @type {import("../api.js").ApiError} */ (error);
      if ([401, 403, 404].includes(status)) throw error;
      complain(`${message} Trying again…`);
      await pause(POLL_MILLISECONDS * Math.min(failures + 1, 7));
    }
  }
}

/** @param {SuiteState} suite */
async function follow(suite) {
  while (suite.isRunning) {
    showRun(suite);
    await pause(POLL_MILLISECONDS);
    suite = await state();
  }
  location.assign(`/suites/${encodeURIComponent(find("#suite").dataset.id ?? "")}/run`);
}

async function start() {
  const suite = await state();
  if (suite.isRunning) return follow(suite);
  chips.needs = JSON.parse(form.dataset.needs ?? "[]");
  chips.setCatalog(await api("GET", "/api/models"));
  chips.names = JSON.parse(form.dataset.chosen ?? "[]");
  showRun(suite);
  return showQuote();
}

form.oninput = edited;
form.onsubmit = (event) => {
  event.preventDefault();
  complain(null);
  if (quoted) api("POST", `${address}/run`, quoted).then(follow).catch(complain);
};
find("#stop").onclick = () => api("DELETE", `${address}/run`).catch(complain);
start().catch(complain);
