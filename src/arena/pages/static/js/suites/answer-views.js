// How the Answers tab draws its grid, and one case whole.
import { el } from "../dom.js";

/**
 * @typedef {{error: string | null, wasSent: boolean, passed: boolean | null, checkReason: string | null, wins: number, losses: number}} Facts
 * @typedef {Facts & {text: string, isToolCall: boolean, sameAs: string | null, voteReason: string | null}} Cell
 * @typedef {{case: number, prompt: string, traits: string[], expected: string | null, cells: (Cell | null)[]}} GridRow
 * @typedef {{contestants: {name: string, passed: number, checked: number}[], rows: GridRow[], page: number,
 *   pages: number, counts: Record<string, number> | null, categories: string[], behind: string | null,
 *   checksModelLabelled: boolean}} Grid
 * @typedef {Facts & {contestant: string, html: string, reasoningHtml: string, dropped: string | null, costUsd: number | null,
 *   durationMs: number | null}} WholeAnswer
 * @typedef {{by: string, verdict: string, words: string | null, modelLabelled: boolean}} Opinion
 * @typedef {{case: number, html: string, expected: string | null, answers: WholeAnswer[], opinions: Opinion[],
 *   previous: number | null, next: number | null, checksModelLabelled: boolean}} Detail
 * @typedef {(changes: Record<string, string | number | null>) => string} AddressWith
 */

/** @param {string | null} text @param {string} [kind] */
const note = (text, kind = "muted") => (text ? el("div", { className: `small ${kind}`, dir: "auto" }, text) : null);

/** @param {Facts} answer */
function voteTags({ wins, losses }) {
  const times = (/** @type {number} */ count) => (count > 1 ? ` ${count} times` : "");
  return [
    wins > 0 && el("span", { className: "tag good" }, `Preferred${times(wins)}`),
    losses > 0 && el("span", { className: "tag" }, `Lost${times(losses)}`),
  ];
}

/** @param {Cell | null} cell */
function cellOf(cell) {
  if (!cell) return el("td", {}, note("Not asked yet"));
  if (cell.error) return el("td", { className: cell.wasSent ? "failed" : "" }, note(`${cell.wasSent ? "Failed" : "Not sent"}: ${cell.error}`));
  const mark = cell.passed !== null &&
    el("span", { className: cell.passed ? "passes" : "fails", role: "img", ariaLabel: cell.passed ? "Passes" : "Fails" }, cell.passed ? "✓ " : "✗ ");
  const text = cell.sameAs
    ? el("div", { className: "small muted" }, mark, `The same as ${cell.sameAs}`)
    : el("div", { className: `clamped${cell.isToolCall ? " calls" : ""}`, dir: "auto" }, mark, cell.text);
  const votes = cell.wins + cell.losses > 0 && el("div", { className: "small muted" }, ...voteTags(cell), cell.voteReason && ` “${cell.voteReason}”`);
  return el("td", { className: cell.passed === false ? "failed" : "" }, text, note(cell.checkReason, "fails"), votes);
}

/** @param {Grid} grid @param {AddressWith} addressWith */
export function gridTable({ contestants, rows }, addressWith) {
  const headings = contestants.map(({ name, passed, checked }) =>
    el("th", { scope: "col" }, el("strong", {}, name), checked ? ` · ${passed.toLocaleString("en")} of ${checked.toLocaleString("en")} pass` : ""));
  const lines = rows.map((row) =>
    el("tr", {},
      el("th", { scope: "row" },
        el("a", { className: "plain-link", href: addressWith({ case: row.case }) },
          note([`#${row.case}`, ...row.traits].join(" · ")), el("div", { className: "clamped", dir: "auto" }, row.prompt)),
        note(row.expected && `Right answer: ${row.expected}`, "muted clamped")),
      ...row.cells.map(cellOf)));
  const table = el("table", { className: "data grid" },
    el("thead", {}, el("tr", {}, el("th", { scope: "col" }, "Case"), ...headings)), el("tbody", {}, ...lines));
  table.style.setProperty("--columns", String(contestants.length + 1));
  return table;
}

/** @param {WholeAnswer} answer @param {boolean} isModelLabelled */
function answerCard(answer, isModelLabelled) {
  const { costUsd, durationMs, passed } = answer;
  const figures = [
    costUsd !== null && `$${costUsd.toLocaleString("en", { maximumSignificantDigits: 2 })}`,
    durationMs !== null && `${(durationMs / 1000).toFixed(1)} s`,
  ];
  const check = `${passed ? "Passes" : "Fails"}${isModelLabelled ? ", model-labelled" : ""}`;
  return el("article", { className: "card" },
    el("div", { className: "row card-head" },
      el("h3", {}, answer.contestant),
      passed !== null && el("span", { className: `tag ${passed ? "good" : "bad"}` }, check),
      ...voteTags(answer),
      el("span", { className: "small muted" }, figures.filter(Boolean).join(" · "))),
    el("div", { className: "card-body stack" },
      answer.error ? el("p", { className: "notice warn" }, `${answer.wasSent ? "Failed" : "Not sent"}: ${answer.error}`) : note(answer.checkReason, "fails"),
      note(answer.dropped && `Sent without ${answer.dropped}, which this model does not take.`),
      answer.reasoningHtml ? el("details", {}, el("summary", { className: "small muted" }, "Reasoning"), el("div", { className: "answer", innerHTML: answer.reasoningHtml })) : null,
      el("div", { className: "answer", innerHTML: answer.html })));
}

/** @param {Opinion} opinion */
function opinionLine({ by, verdict, words, modelLabelled }) {
  return el("li", {},
    modelLabelled && el("span", { className: "tag warn" }, "Model-labelled"), ` ${by}: `, el("strong", {}, verdict),
    words && el("p", { className: "quoted small muted", dir: "auto" }, words));
}

/** @param {Detail} detail @param {AddressWith} addressWith */
export function detailParts(detail, addressWith) {
  /** @param {string} label @param {number | null} number */
  const step = (label, number) => number !== null && el("a", { className: "button", href: addressWith({ case: number }) }, label);
  const opinions = detail.opinions.length
    ? el("ul", { className: "plain-list opinions" }, ...detail.opinions.map(opinionLine))
    : el("div", { className: "card-body muted small" }, "No review has ended with a vote on this case.");
  return [
    el("nav", { className: "row", ariaLabel: "Cases" },
      el("h2", {}, `Case ${detail.case}`), step("Previous", detail.previous), step("Next", detail.next),
      el("a", { className: "button", href: addressWith({ case: null }) }, "Back to the grid")),
    el("div", { className: "card card-body stack" }, el("div", { innerHTML: detail.html }), note(detail.expected && `Right answer: ${detail.expected}`, "quoted")),
    el("div", { className: "whole-answers" }, ...detail.answers.map((answer) => answerCard(answer, detail.checksModelLabelled))),
    el("section", { className: "card", ariaLabel: "Votes" }, el("h2", {}, "Votes"), opinions),
  ];
}
