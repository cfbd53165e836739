import { api } from "./api.js";
import { el, find } from "./dom.js";
import { dollars } from "./format.js";

/**
 * @typedef {{model: string, quality: number | null, estimatedCostUsd: number | null, isOverCeiling: boolean}} Candidate
 * @typedef {{prompt: string, results: {model: string, wins: number, ties: number, losses: number}[]}} Similar
 * @typedef {{basis: string, rationale: string[], candidates: Candidate[], similar: Similar[]}} Decision
 */

const form = find("#try", document, HTMLFormElement);
const prompt = find("#prompt", form, HTMLTextAreaElement);
let asked = 0;

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const number = ++asked;
  const shown = await api("POST", "/api/router/decisions", { prompt: prompt.value }).then(explained, (error) => [
    el("p", { className: "notice bad" }, error.message),
  ]);
  if (number === asked) find("#decision").replaceChildren(...shown);
});

prompt.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});

/** @param {Decision} decision */
function explained({ basis, rationale, candidates, similar }) {
  if (!candidates.length) {
    return [el("p", { className: "notice warn" }, "There is no model to choose from. ", el("a", { href: "/models" }, "Add one."))];
  }
  return [
    el("p", {}, "It goes to ", el("strong", {}, candidates[0].model), `: ${rationale.join("; ")}.`),
    el("p", { className: "muted small" }, basis),
    el("div", { className: "table-scroll", tabIndex: 0, role: "group", ariaLabel: "Candidates" }, table(candidates)),
    ...(similar.length ? [el("h3", {}, "Similar prompts that were voted on"), ...similar.map(quotation)] : []),
  ];
}

/** @param {Candidate[]} candidates */
function table(candidates) {
  const headings = ["Candidate", "Expected quality", "Likely cost"].map((text, at) =>
    el("th", { scope: "col", className: at ? "number" : "" }, text),
  );
  const rows = candidates.map(({ model, quality, estimatedCostUsd: cost, isOverCeiling }) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, `${model} `, isOverCeiling && el("span", { className: "tag warn" }, "over the ceiling")),
      el("td", { className: "number" }, quality === null ? "too few votes" : `${Math.round(100 * quality)}%`),
      el("td", { className: "number" }, cost === null ? "unknown" : cost ? dollars(cost) : "free"),
    ),
  );
  return el("table", { className: "data" }, el("thead", {}, el("tr", {}, ...headings)), el("tbody", {}, ...rows));
}

/** @param {Similar} similar */
function quotation({ prompt, results }) {
  const records = results.map(({ model, ...counts }) => {
    const parts = Object.entries({ won: counts.wins, tied: counts.ties, lost: counts.losses }).filter(([, count]) => count);
    return `${model} ${parts.map(([verb, count]) => (count > 1 ? `${verb} ${count} times` : verb)).join(", ")}`;
  });
  return el("blockquote", {}, el("p", { dir: "auto" }, prompt), el("p", { className: "muted" }, records.join(" · ")));
}
