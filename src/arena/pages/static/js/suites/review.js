// The blind queue of a suite, by keyboard or by touch.
import { ApiError } from "../api.js";
import { ask } from "../dialog.js";
import { announce, el, find, say } from "../dom.js";
import { isCharacter, typeInto } from "../typing.js";
import { ReviewQueue } from "./review-queue.js";

/** @type {Record<string, string>} */
const KEYS = { a: "a", 1: "a", b: "b", 2: "b", t: "tie", x: "all_bad", s: "skip", u: "undo", e: "end", r: "reason" };
/** @type {Record<string, string>} */
const WORDS = { a: "A is better", b: "B is better", tie: "Tie", all_bad: "Both bad", skip: "Skipped" };

const queue = new ReviewQueue(find("#review").dataset.id ?? "");
const round = find("#card");
const reason = find("#reason", document, HTMLInputElement);
/** What was typed for each card, so that neither an undo nor a failed save loses it. @type {Map<string, string>} */
const reasons = new Map();
let waitingFor = 0; // undos and the end, during which a vote would fall on the wrong comparison
let hasEnded = false;

/** Lays out a card's answers unseen, so that showing them later takes only a paint. @param {import("./review-queue.js").Card} card */
function prepare(card) {
  for (const side of /** @type {const} */ (["a", "b"])) {
    const spare = find(`#side-${side} .spare`);
    if (spare.dataset.of !== card.id) spare.innerHTML = card[side].html; // sanitised by the server's renderer
    spare.dataset.of = card.id;
  }
}

/** @param {import("./review-queue.js").Card} card */
function showCard(card) {
  round.dataset.card = card.id;
  find(".prompt", round).innerHTML = card.caseHtml; // made safe by the server
  prepare(card);
  for (const side of /** @type {const} */ (["a", "b"])) {
    for (const answer of round.querySelectorAll(`#side-${side} .answer`)) answer.classList.toggle("spare");
  }
  reason.value = reasons.get(card.id) ?? card.reason;
  scrollTo(0, 0);
  round.focus({ preventScroll: true });
}

function show() {
  const { state, cards: [card] } = queue;
  if (!state || hasEnded) return;
  round.hidden = find("#choices").hidden = !card;
  if (!card) delete round.dataset.card;
  else if (card.id !== round.dataset.card) showCard(card);
  const next = state.votes ? "End the review to see the names." : "More prompts or another model would bring new ones.";
  say(find("#no-card"), card ? null : queue.isSaved ? `No comparison is left for you. ${next}` : "Loading…");
  find("#tally").textContent = `${state.votes} ${state.votes === 1 ? "vote" : "votes"} · ${state.left} left`;
  find("[data-action=undo]", document, HTMLButtonElement).disabled = !state.canUndo && queue.isSaved;
  say(find("#outlook"), state.outlook || null);
  if (state.verdictIsIn === find("#verdict-is-in").hidden) {
    say(find("#verdict-is-in"), state.verdictIsIn ? "The verdict is in, and you can stop. End the review to see it." : null);
  }
}

/** @param {Promise<unknown>} request */
async function settle(request) {
  try {
    await request;
  } catch (error) {
    say(find("#problem"), error);
    // Another tab has moved on, so this one must catch up.
    if (error instanceof ApiError && [404, 409].includes(error.status)) await queue.resume().catch(() => {});
  }
  show();
  if (queue.cards[1]) prepare(queue.cards[1]);
}

async function end() {
  const votes = await queue.end();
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
  for (const id of ["card", "choices", "no-card", "outlook", "verdict-is-in", "review-bar"]) find(`#${id}`).hidden = true;
  find("#revealed").hidden = false;
  return find("#revealed").focus();
}

/** @param {string} action */
async function act(action) {
  if (hasEnded || (waitingFor && action !== "undo")) return;
  if (action === "reason") return reason.focus();
  say(find("#problem"), null);
  if (action === "undo" || action === "end") {
    waitingFor += 1;
    await settle(action === "undo" ? queue.undo().then(() => announce("Taken back.")) : end());
    waitingFor -= 1;
  } else if (queue.cards.length) {
    const saved = queue.choose(queue.cards[0].id, action, reason.value);
    show();
    announce(`${WORDS[action]}. ${queue.cards[0]?.prompt.slice(0, 200) ?? ""}`);
    await settle(saved);
  }
}

// A letter may be a shortcut or the start of a reason. It acts only if no other key follows it at once.
const WORD_GAP_MILLISECONDS = 350;
const SLOW_WORD_GAP_MILLISECONDS = 1200;
/** @type {{key: string, timer: number} | null} */
let waitingLetter = null;
let lastLetterAt = -Infinity;

function takeWaitingLetter() {
  const { key = "", timer } = waitingLetter ?? {};
  clearTimeout(timer);
  waitingLetter = null;
  document.querySelector("[data-action].about-to")?.classList.remove("about-to");
  return key;
}

/** @param {KeyboardEvent} event @param {string} action */
function waitThenAct({ key, timeStamp }, action) {
  // The end cannot be undone, and a slow typist's "be" looks like a vote and then the end.
  const isDoubtful = action === "end" && timeStamp - lastLetterAt < SLOW_WORD_GAP_MILLISECONDS;
  const card = round.dataset.card;
  const timer = setTimeout(() => {
    takeWaitingLetter();
    if (isDoubtful) ask("#end-dialog", {}, () => act(action));
    else if (card === round.dataset.card || action === "undo") act(action);
  }, WORD_GAP_MILLISECONDS);
  find(`[data-action=${action}]`).classList.add("about-to");
  waitingLetter = { key, timer };
  lastLetterAt = timeStamp;
}

document.addEventListener("keydown", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  if (target === reason && ["Enter", "Escape"].includes(event.key)) return round.focus({ preventScroll: true });
  if (hasEnded || !isCharacter(event) || target.closest("input, dialog") || (event.key === " " && !waitingLetter)) return;
  event.preventDefault();
  if (event.repeat) return;
  const action = KEYS[event.key.toLowerCase()];
  let earlier = takeWaitingLetter();
  if (action === "undo" && earlier === event.key) {
    act(action);
    earlier = "";
  }
  if (earlier || !action) typeInto(reason, earlier + event.key);
  else if (action === "reason" || /\d/.test(event.key)) act(action);
  else waitThenAct(event, action);
});
reason.oninput = () => reasons.set(round.dataset.card ?? "", reason.value);
for (const button of document.querySelectorAll("[data-action]")) {
  button.addEventListener("click", () => act(button.getAttribute("data-action") ?? ""));
}
addEventListener("beforeunload", (event) => queue.isSaved || event.preventDefault());
settle(queue.resume());
