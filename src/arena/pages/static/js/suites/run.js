// Choosing contestants for a suite, the cost of their answers, and the run itself.
import { api } from "../api.js";
import { find } from "../dom.js";
import { ModelChips } from "../model-chips.js";
import { address, complain, limitsIn, runForm } from "./running.js";

const form = find("#run", document, HTMLFormElement);
const chips = new ModelChips(find("#contestants"), Number(form.dataset.most), () => run.edited());
const run = runForm({
  form,
  path: `${address}/run`,
  request: () => ({ models: chips.names, fresh: new FormData(form).has("fresh"), ...limitsIn(form) }),
  quote,
  afterwards: () => location.assign(`${address.replace("/api", "")}/run`),
});

/** @param {{models: string[]}} request @returns {Promise<import("./running.js").Quote>} */
async function quote(request) {
  if (request.models.length) return api("POST", `${address}/quote`, request).catch((error) => ({ description: error.message }));
  return { description: chips.models.some((model) => model.usable) ? "" : "No model can be called yet. The Compare page helps you set one up." };
}

async function fillIn() {
  chips.needs = JSON.parse(form.dataset.needs ?? "[]");
  chips.setCatalog(await api("GET", "/api/models"));
  chips.names = JSON.parse(form.dataset.chosen ?? "[]");
}

run.start(fillIn).catch(complain);
