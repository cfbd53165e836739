// The blind queue of a suite, by keyboard or by touch.
import { ApiError } from "../api.js";
import { announce, el, find, say } from "../dom.js";
import { Sitting } from "./sitting.js";

/** @type {Record<string, string>} */
const KEYS = { a: "a", 1: "a", b: "b", 2: "b", t: "tie", x: "all_bad", s: "skip", u: "undo", e: "end", r: "reason" };
/** @type {Record<string, string>} */
const WORDS = { a: "A is better", b: "B is better", tie: "Tie", all_bad: "Both bad", skip: "Skipped" };

const sitting = new Sitting(find("#review").dataset.id ?? "");
const round = find("#card");
const reason = find("#reason", document, HTMLInputElement);
let isWaiting = false; // for an undo or the end, during which a key would fall on the wrong comparison
let hasEnded = false;

/** Lays out a card's answers unseen, so that showing them later takes only a paint. @param {import("./sitting.js").Card} card */
function prepare(card) {
  for (const side of /** @type {const} */ (["a", "b"])) {
    const spare = find(`#side-${side} .spare`);
    if (spare.dataset.of !== card.id) spare.innerHTML = card[side].html; // sanitised by the server's renderer
    spare.dataset.of = card.id;
  }
}

/** @param {import("./sitting.js").Card} card */
function showCard(card) {
  round.dataset.card = card.id;
  find(".prompt", round).textContent = card.prompt;
  find("#system").hidden = !card.systemPrompt;
  find("#system p").textContent = card.systemPrompt;
  prepare(card);
  for (const side of /** @type {const} */ (["a", "b"])) {
    for (const answer of round.querySelectorAll(`#side-${side} .answer`)) answer.classList.toggle("spare");
    find(`#side-${side} .tag`).hidden = !card[side].hitLimit;
  }
  reason.value = "";
  scrollTo(0, 0);
  round.focus({ preventScroll: true });
}

function show() {
  const { state, cards: [card] } = sitting;
  if (!state || hasEnded) return;
  round.hidden = find("#choices").hidden = !card;
  if (!card) delete round.dataset.card;
  else if (card.id !== round.dataset.card) showCard(card);
  const next = state.votes ? "End the sitting to see the names." : "More prompts or another model would bring new ones.";
  say(find("#no-card"), card ? null : sitting.isSaved ? `No comparison is left for you. ${next}` : "Loading…");
  find("#tally").textContent = `${state.votes} ${state.votes === 1 ? "vote" : "votes"} · ${state.left} left`;
  find("[data-action=undo]", document, HTMLButtonElement).disabled = !state.canUndo;
  if (state.verdictIsIn === find("#verdict-is-in").hidden) {
    say(find("#verdict-is-in"), state.verdictIsIn ? "The verdict is in, and you can stop. End the sitting to see it." : null);
  }
}

/** @param {Promise<unknown>} request */
async function settle(request) {
  try {
    await request;
  } catch (error) {
    say(find("#problem"), error);
    // Another tab has moved on, so this one must catch up.
    if (error instanceof ApiError && [404, 409].includes(error.status)) await sitting.resume().catch(() => {});
  }
  show();
  if (sitting.cards[1]) prepare(sitting.cards[1]);
}

async function end() {
  const votes = await sitting.end();
  hasEnded = true;
  if (!votes.length) return location.assign(find("#revealed a", document, HTMLAnchorElement).href);
  const rows = votes.map((vote) =>
    el(
      "tr",
      {},
      el("td", { dir: "auto" }, vote.prompt),
      el("td", { className: vote.choice === "a" ? "won" : "" }, vote.a),
      el("td", { className: vote.choice === "b" ? "won" : "" }, vote.b),
      el("td", {}, WORDS[vote.choice], vote.reason && el("div", { className: "muted small", dir: "auto" }, vote.reason)),
    ),
  );
  find("#revealed tbody").replaceChildren(...rows);
  for (const id of ["card", "choices", "no-card", "verdict-is-in", "sitting-bar"]) find(`#${id}`).hidden = true;
  find("#revealed").hidden = false;
  return find("#revealed").focus();
}

/** @param {string} action */
async function act(action) {
  if (isWaiting || hasEnded) return;
  if (action === "reason") return reason.focus();
  say(find("#problem"), null);
  if (action === "undo" || action === "end") {
    isWaiting = true;
    await settle(action === "undo" ? sitting.undo().then(() => announce("Taken back.")) : end());
    isWaiting = false;
  } else if (sitting.cards.length) {
    const saved = sitting.choose(sitting.cards[0].id, action, reason.value);
    show();
    announce(`${WORDS[action]}. ${sitting.cards[0]?.prompt.slice(0, 200) ?? ""}`);
    await settle(saved);
  }
}

document.addEventListener("keydown", (event) => {
  if (event.target === reason && ["Enter", "Escape"].includes(event.key)) return round.focus({ preventScroll: true });
  const action = KEYS[event.key.toLowerCase()];
  const isTyping = event.target instanceof HTMLInputElement;
  if (!action || isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  act(action);
});
for (const button of document.querySelectorAll("[data-action]")) {
  button.addEventListener("click", () => act(button.getAttribute("data-action") ?? ""));
}
addEventListener("beforeunload", (event) => sitting.isSaved || event.preventDefault());
settle(sitting.resume());
