import { api, send } from "./api.js";
import { ask } from "./dialog.js";
import { el, find, say } from "./dom.js";
import { showThreads } from "./shell.js";

const form = find("#import", document, HTMLFormElement);
const labelled = find("#model-labelled", form, HTMLInputElement);

/** @typedef {{id: string, name: string, importedAt: string, description: string}} PastImport */
/** @typedef {{imported: number, updated: number, threads: number, suites: number, report: string[]}} Imported */

/** @param {File} file */
function options(file) {
  const lines = find("#mappings", form, HTMLTextAreaElement).value.split("\n");
  const query = new URLSearchParams(lines.filter((line) => line.trim()).map((line) => ["map", line]));
  query.set("modelLabelled", String(labelled.checked));
  query.set("name", file.name);
  return query;
}

/** @param {string[]} lines */
function detailList(lines) {
  return lines.length ? el("ul", { className: "small" }, ...lines.map((line) => el("li", {}, line))) : "";
}

/** @param {Imported} result */
function showReport({ imported, updated, threads, suites, report: [summary, ...details] }) {
  find("#report").append(
    el(
      "p",
      { className: imported || updated || threads || suites ? "notice good" : "notice" },
      `${summary} `,
      el("a", { href: "/leaderboard" }, "See the leaderboard"),
    ),
    detailList(details),
  );
}

/** An import can bring threads, and with them the first votes that the Council's files can hold. */
async function showWhatChanged() {
  showThreads();
  const page = new DOMParser().parseFromString(await (await send("GET", "/data")).text(), "text/html");
  const exports = find("#exports", page);
  if (!exports.isEqualNode(find("#exports"))) find("#exports").replaceWith(exports);
}

/** @param {PastImport} past */
function undo(past) {
  find("#undo-what").textContent = `${past.name}: ${past.description}.`;
  ask("#undo-dialog", {}, async () => {
    const removed = await api("DELETE", `/api/imports/${encodeURIComponent(past.id)}`).finally(showImports);
    say(find("#undone"), removed.description);
    find("#past").hidden = false;
    find("#report").replaceChildren();
    find("#undo-dialog").addEventListener("close", () => find("#past-title").focus(), { once: true });
    await showWhatChanged();
  });
}

/** @param {PastImport} past */
function row(past) {
  const when = new Date(past.importedAt).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return el(
    "div",
    { className: "card-body download" },
    el("div", {}, el("h3", {}, past.name), el("p", { className: "small muted" }, `${past.description} · ${when}`)),
    el("button", { ariaLabel: `Undo ${past.name}`, onclick: () => undo(past) }, "Undo"),
  );
}

async function showImports() {
  /** @type {PastImport[]} */
  const imports = await api("GET", "/api/imports");
  find("#past-list").replaceChildren(...imports.map(row));
  find("#past").hidden = !imports.length;
  say(find("#undone"), null);
}

/** @param {File} file */
async function upload(file) {
  if (file.size > Number(form.dataset.maxBytes)) {
    throw new Error("This file is too large for the page. Import it with the command arena import.");
  }
  const address = `/api/import?${options(file)}`;
  const result = await api("POST", `${address}&previewBackup=true`, file);
  if (!result.isPreview) return finish(result);
  const [summary, ...details] = result.report;
  find("#restore-what").replaceChildren(el("p", {}, summary), detailList(details));
  // The dialog closes at once, since its Cancel could not stop a restore that has begun.
  ask("#restore-dialog", {}, async () => void showWork(api("POST", address, file).then(finish)));
}

/** @param {Imported} result */
async function finish(result) {
  showReport(result);
  // The label and the mappings were meant for this file alone.
  labelled.checked = false;
  find("#mappings", form, HTMLTextAreaElement).value = "";
  await Promise.all([showImports(), showWhatChanged()]);
}

/** @param {Promise<void>} work */
async function showWork(work) {
  say(find("#problem"), null);
  find("#report").replaceChildren();
  find("#working").hidden = false;
  await work.catch((error) => say(find("#problem"), error));
  find("#working").hidden = true;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const file = find("#file", form, HTMLInputElement).files?.[0];
  if (file) showWork(upload(file));
});

showImports().catch((error) => say(find("#problem"), error));
