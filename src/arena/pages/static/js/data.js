import { api } from "./api.js";
import { el, find, say } from "./dom.js";
import { showThreads } from "./shell.js";

const form = find("#import", document, HTMLFormElement);
const button = find("button", form, HTMLButtonElement);

/** @param {File} file */
function options(file) {
  const lines = find("#mappings", form, HTMLTextAreaElement).value.split("\n");
  const query = new URLSearchParams(lines.filter((line) => line.trim()).map((line) => ["map", line]));
  query.set("modelLabelled", String(find("#model-labelled", form, HTMLInputElement).checked));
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

/** @param {File} file */
async function upload(file) {
  if (file.size > Number(form.dataset.maxBytes)) {
    throw new Error("This file is too large for the page. Import it with the command arena import.");
  }
  showReport(await api("POST", `/api/import?${options(file)}`, file));
  showThreads();
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const file = find("#file", form, HTMLInputElement).files?.[0];
  if (!file) return;
  say(find("#problem"), null);
  find("#report").replaceChildren();
  button.disabled = true;
  find("#working").hidden = false;
  await upload(file).catch((error) => say(find("#problem"), error));
  button.disabled = false;
  find("#working").hidden = true;
  button.focus();
});
