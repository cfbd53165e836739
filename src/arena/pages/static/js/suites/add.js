// The form that makes a suite, or adds prompts to one.
import { api } from "../api.js";
import { el, find, say } from "../dom.js";

const MAX_FILE_BYTES = 12_000_000;
const form = find("#add", document, HTMLFormElement);
const threadChoices = find("#thread-choices");

async function showSource() {
  const source = new FormData(form).get("source");
  for (const part of form.querySelectorAll("[data-source]")) {
    part.toggleAttribute("hidden", part.getAttribute("data-source") !== source);
  }
  if (source !== "threads" || threadChoices.children.length) return;
  /** @type {{id: string, title: string}[]} */
  const threads = await api("GET", "/api/arena/threads?limit=100");
  threadChoices.replaceChildren(
    ...threads.map(({ id, title }) => el("label", { className: "check" }, el("input", { type: "checkbox", name: "thread", value: id }), title)),
    threads.length ? "" : "You have no threads yet.",
  );
}

/** @param {File} file */
async function read(file) {
  if (!file.name) throw new Error("Choose a file.");
  if (file.size > MAX_FILE_BYTES) throw new Error("This file is too large for the page. Add it with the command arena suite add.");
  try {
    return { name: file.name, text: new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer()) };
  } catch {
    throw new Error('This file is not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8".');
  }
}

/** @param {FormData} fields */
async function promptsOf(fields) {
  const source = fields.get("source");
  if (source === "file") return { file: await read(/** @type {File} */ (fields.get("file"))) };
  if (source === "starter") return { starter: true };
  if (source === "text" && fields.get("text")) return { text: fields.get("text") };
  if (source === "threads" && fields.has("thread")) return { threadIds: fields.getAll("thread") };
  throw new Error(source === "text" ? "Paste at least one prompt." : "Tick at least one thread.");
}

async function submit() {
  const fields = new FormData(form);
  const { suite, added } = await api("POST", "/api/suites", { name: fields.get("name"), ...(await promptsOf(fields)) });
  if (!added) throw new Error(`“${suite.name}” already has all of these prompts.`);
  location.assign(`/suites/${encodeURIComponent(suite.id)}`);
}

/** @param {unknown} problem */
const complain = (problem) => say(find("[role=alert]", form), problem);

form.onchange = () => showSource().catch(complain);
form.onsubmit = (event) => {
  event.preventDefault();
  complain(null);
  submit().catch(complain);
};
showSource().catch(complain);
