// The Decision tab, for a suite's owner: the question, and the calls that it still needs.
import { api } from "../api.js";
import { el, find, say } from "../dom.js";
import { ModelChips } from "../model-chips.js";
import { holdPressed } from "../presses.js";
import { address, complain, limitsIn, runForm } from "./running.js";

const question = find("#question", document, HTMLDetailsElement);
const form = find("form", question, HTMLFormElement);
const current = find("[name=current]", form, HTMLSelectElement);
const answered = [...current.options];
const newcomers = new ModelChips(find("#newcomers"), Number(form.dataset.most), offerNewcomers);
const judge = new ModelChips(find("#judge"), 1, () => {});
judge.list.ariaLabel = "Judge";
judge.addButton.textContent = "+ Judge";

/** @param {FormData} fields @param {string} name */
function linesIn(fields, name) {
  return String(fields.get(name)).split("\n").map((line) => line.trim()).filter(Boolean);
}

/** @param {FormData} fields */
function checksIn(fields) {
  return {
    checks: linesIn(fields, "checks"),
    expectedFrom: fields.get("expectedFrom") || null,
    ignoreText: fields.has("ignoreText"),
    ignoreFields: linesIn(fields, "ignoreFields"),
    loose: fields.has("loose"),
  };
}

/** A model that has not answered yet can be the current one too. */
function offerNewcomers() {
  const chosen = current.value || current.dataset.chosen;
  current.replaceChildren(...answered, ...newcomers.names.map((name) => el("option", { value: name }, name)));
  current.value = [...current.options].some((option) => option.value === chosen) ? (chosen ?? "") : "";
  hideCurrent();
}

function hideCurrent() {
  for (const box of form.querySelectorAll("input[name=candidate]")) {
    box.parentElement?.toggleAttribute("hidden", box.getAttribute("value") === current.value);
  }
}

/** @param {object} body */
function ask(body) {
  return api("PUT", `${address}/decision`, body).then(() => location.reload());
}

async function start() {
  const catalog = await api("GET", "/api/models");
  for (const chips of [newcomers, judge]) chips.setCatalog(catalog);
  newcomers.names = JSON.parse(form.dataset.newcomers ?? "[]");
  judge.names = JSON.parse(form.dataset.judge ?? "[]");
  offerNewcomers();
}

/** @param {HTMLFormElement} step */
async function offerNextStep(step) {
  /** @type {Record<string, string>} */
  const titles = { Answering: "Some answers are missing.", Grading: "The rubric needs grades.", Judging: "The judge has answers to compare." };
  const quote = async (/** @type {object} */ request) => {
    const next = await api("POST", `${address}/decision/quote`, request).catch((error) => ({ description: error.message }));
    find("#spending").hidden = !next;
    find("#step-title").textContent = titles[next?.title] ?? "";
    return next ?? { description: "" };
  };
  const whileRunning = () => (find("#spending").hidden = false);
  await runForm({ form: step, path: `${address}/decision/run`, request: () => limitsIn(step), quote, whileRunning }).start();
}

const ready = start().catch(complain);
hideCurrent();
current.onchange = hideCurrent;
form.oninput = () => say(find("[role=alert]", form), null);
form.onsubmit = (event) => {
  event.preventDefault();
  const [fields, refusal] = [new FormData(form), find("[role=alert]", form)];
  const checks = checksIn(fields);
  say(refusal, null);
  const asked = ready.then(() => ask({
    current: current.value,
    candidates: [...fields.getAll("candidate"), ...newcomers.names].filter((name) => name !== current.value),
    by: fields.getAll("by"),
    ...checks,
    judge: judge.names[0] ?? null,
    criteria: fields.get("criteria"),
    margin: Number(fields.get("margin")),
    checkMargin: Number(fields.get("checkMargin")),
    allowWorse: linesIn(fields, "allowWorse"),
    must: linesIn(fields, "must"),
    allowsNamed: fields.has("allowsNamed"),
  }));
  holdPressed(asked).catch((problem) => say(refusal, problem));
};
for (const opener of document.querySelectorAll("[data-opens-question]")) {
  opener.addEventListener("click", (event) => {
    event.preventDefault();
    question.open = true;
    newcomers.addButton.focus();
  });
}
find("#allow-named")?.addEventListener("click", () => ask({ allowsNamed: true }).catch(complain));
find("#decide-again")?.addEventListener("click", () => ask({}).catch(complain));
const step = find("#step", document, HTMLFormElement);
if (step) offerNextStep(step).catch(complain);
