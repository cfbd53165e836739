import { api, send } from "./api.js";
import { ask } from "./dialog.js";
import { el, find, say } from "./dom.js";
import { showThreads } from "./shell.js";

const form = find("#import", document, HTMLFormElement);
const labelled = find("#model-labelled", form, HTMLInputElement);

/** @typedef {{id: string, name: string, importedAt: string, description: string}} PastImport */

/** @param {File} file */
function options(file) {
  const lines = find("#mappings", form, HTMLTextAreaElement).value.split("\n");
  const query = new URLSearchParams(lines.filter((line) => line.trim()).map((line) => ["map", line]));
  query.set("modelLabelled", String(labelled.checked));
  query.set("name", file.name);
  return query;
}

/** @param {{imported: number, updated: number, report: string[]}} result */
function showReport({ imported, updated, report: [summary, ...details] }) {
  find("#report").append(
    el(
      "p",
      { className: imported || updated ? "notice good" : "notice" },
      `${summary} `,
      el("a", { href: "/leaderboard" }, "See the leaderboard"),
    ),
    details.length ? el("ul", { className: "small" }, ...details.map((line) => el("li", {}, line))) : "",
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
  showReport(await api("POST", `/api/import?${options(file)}`, file));
  // The label and the mappings were meant for this file alone.
  labelled.checked = false;
  find("#mappings", form, HTMLTextAreaElement).value = "";
  await Promise.all([showImports(), showWhatChanged()]);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const file = find("#file", form, HTMLInputElement).files?.[0];
  if (!file) return;
  say(find("#problem"), null);
  find("#report").replaceChildren();
  find("#working").hidden = false;
  await upload(file).catch((error) => say(find("#problem"), error));
  find("#working").hidden = true;
});

showImports().catch((error) => say(find("#problem"), error));
