import { api } from "../api.js";
import { announce, find, fromTemplate, say } from "../dom.js";
import { Ballot } from "./ballot.js";
import { Panel } from "./panel.js";

const ORDINALS = ["", "1st", "2nd", "3rd", "4th"];

/** A turn on the page: its prompt, its panels and its vote. */
export class RoundView {
  element = fromTemplate("round-template");
  #ballot = new Ballot();
  #isChanging = false;
  #isSending = false;
  #canInteract;
  #reload;

  /**
   * @param {Round} round @param {number} position @param {boolean} canInteract
   * @param {{reload: () => Promise<void>, onChange: () => void}} thread
   */
  constructor(round, position, canInteract, { reload, onChange }) {
    this.round = round;
    this.#canInteract = canInteract;
    this.#reload = reload;
    const changed = () => {
      this.#show();
      onChange();
      // A name in a hidden round: another tab has revealed it, so a vote here would no longer be blind.
      if (!this.round.revealed && this.panels.some(({ answer }) => answer.modelId)) {
        reload().catch((problem) => say(find(".round-error", this.element), problem));
      }
    };
    this.panels = round.responses.map((answer) => new Panel(answer, canInteract, changed));
    find("h2", this.element).textContent = this.element.ariaLabel = `Turn ${position}`;
    find(".prompt", this.element).textContent = round.prompt;
    const panels = find(".panels", this.element);
    panels.dataset.count = `${this.panels.length}`;
    panels.append(...this.panels.map((panel) => panel.element));
    this.panels.forEach((panel, at) => {
      panel.button("pick").onclick = (event) => this.#pick(at, event.shiftKey);
      find("footer kbd", panel.element).textContent = panel.button("pick").ariaKeyShortcuts = `${at + 1}`;
    });
    this.#button("tie").onclick = () => this.#edit(() => this.#ballot.toggleTie(this.#finished));
    this.#button("bad").onclick = () => this.#edit(() => this.#ballot.toggleAllBad());
    this.#button("submit").onclick = () => this.#send("/api/arena/votes", { turnId: round.turnId, ...this.#ballot.toJSON() });
    this.#button("reveal").onclick = () => this.#send(`/api/arena/turns/${round.turnId}/reveal`);
    this.#button("change").onclick = () => this.#toggleChanging();
    this.#show();
    for (const panel of this.panels) panel.begin();
  }

  get isRunning() {
    return this.panels.some((panel) => panel.isRunning);
  }

  get takesVotes() {
    return this.#canInteract && this.panels.length > 1 && (!this.round.vote || this.#isChanging);
  }

  /** @param {Round} round */
  update(round) {
    this.round = round;
    this.panels.forEach((panel, at) => panel.update(round.responses[at]));
    this.#show();
  }

  /** True if the key was one of the vote's. @param {KeyboardEvent} event */
  takeKey({ code, key, shiftKey }) {
    const digit = /^(?:Digit|Numpad)([1-4])$/.exec(code);
    if (digit) this.#pick(Number(digit[1]) - 1, shiftKey);
    const act = { t: "tie", x: "bad", enter: "submit" }[key.toLowerCase()];
    if (act) this.#button(act).click();
    if (key === "Escape") this.#edit(() => (this.#ballot = new Ballot()));
    return Boolean(digit || act);
  }

  get #finished() {
    return this.panels.filter(({ answer }) => answer.status === "completed").map(({ answer }) => answer.id);
  }

  /** @param {string} act */
  #button(act) {
    return find(`.ballot [data-act=${act}]`, this.element, HTMLButtonElement);
  }

  /** @param {number} at @param {boolean} tiesWithLast */
  #pick(at, tiesWithLast) {
    const panel = this.panels[at];
    if (panel && !panel.button("pick").disabled) this.#edit(() => this.#ballot.toggle(panel.answer.id, tiesWithLast));
  }

  /** @param {() => unknown} change */
  #edit(change) {
    change();
    this.#show();
    announce(this.#ballot.isEmpty ? "Nothing picked." : `Picked: ${this.#describe(this.#ballot)}. Enter submits.`);
  }

  #toggleChanging() {
    this.#isChanging = !this.#isChanging;
    this.#ballot = new Ballot();
    this.#show();
  }

  /** @param {string} path @param {object} [body] */
  async #send(path, body) {
    if (this.#isSending) return;
    this.#isSending = true;
    const error = find(".round-error", this.element);
    try {
      await api("POST", path, body);
      this.#isChanging = false;
      await this.#reload();
      say(error, null);
      this.element.focus({ preventScroll: true });
      announce(this.round.responses.map(({ label, modelName }) => `${label} is ${modelName}.`).join(" "));
    } catch (problem) {
      say(error, problem);
    }
    this.#isSending = false;
  }

  /** @param {{ranking: string[][], allBad: boolean}} vote */
  #describe({ ranking, allBad }) {
    if (allBad) return "all bad";
    const labels = new Map(this.panels.map(({ answer }) => [answer.id, answer.label]));
    const groups = ranking.map((group) => group.map((id) => labels.get(id)).join(" and ") + (group.length > 1 ? " tie" : ""));
    return groups.length === 1 && ranking[0].length === 1 ? `${groups[0]} is best` : groups.join(", then ");
  }

  #hint() {
    const { vote, blindVote, blind, revealed } = this.round;
    if (vote && !this.#isChanging) {
      const cast = `${vote.blind ? "Blind vote" : "Vote with names shown"}: ${this.#describe(vote)}.`;
      return blindVote && !vote.blind ? `${cast} Ratings use the blind vote: ${this.#describe(blindVote)}.` : cast;
    }
    if (!this.takesVotes) return "";
    if (this.#finished.length < 2) return "Voting opens when two answers have finished.";
    if (!this.#ballot.isEmpty) return `Picked: ${this.#describe(this.#ballot)}.`;
    const pick = this.#finished.length > 2 ? "Pick the best, then the next if you like." : "Pick the better one.";
    return blind && revealed ? `${pick} The names are shown, so this vote is not blind.` : pick;
  }

  #show() {
    const canVote = this.takesVotes && this.#finished.length >= 2;
    for (const panel of this.panels) this.#showPanel(panel, canVote);
    find(".ballot-hint", this.element).textContent = this.#hint();
    for (const act of ["tie", "bad", "submit"]) this.#button(act).hidden = !this.takesVotes;
    this.#button("tie").disabled = this.#button("bad").disabled = !canVote;
    this.#button("tie").ariaPressed = String(this.#ballot.isTie);
    this.#button("bad").ariaPressed = String(this.#ballot.allBad);
    this.#button("submit").disabled = !canVote || this.#ballot.isEmpty;
    this.#button("reveal").hidden = this.round.revealed || !this.#canInteract;
    this.#button("change").hidden = !this.round.vote || !this.#canInteract;
    this.#button("change").textContent = this.#isChanging ? "Keep my vote" : "Change vote";
  }

  /** @param {Panel} panel @param {boolean} canVote */
  #showPanel(panel, canVote) {
    const { id, status, label } = panel.answer;
    const ranking = (this.takesVotes ? this.#ballot : this.round.vote)?.ranking ?? [];
    const place = ranking.findIndex((group) => group.includes(id)) + 1;
    const isTied = place > 0 && ranking[place - 1].length > 1;
    const name = isTied ? `Tied ${ORDINALS[place]}` : ORDINALS[place];
    panel.element.classList.toggle("first", place === 1);
    const tag = find(".place", panel.element);
    tag.classList.toggle("good", place === 1);
    say(tag, !this.takesVotes && (place === 1 && !isTied ? "Best" : name) || null);
    find("footer", panel.element).hidden = !this.takesVotes;
    const pick = panel.button("pick");
    pick.disabled = !canVote || status !== "completed";
    pick.ariaPressed = String(place > 0);
    const text = name || (ranking.length ? "Next best" : "Best");
    find("span", pick).textContent = text;
    pick.ariaLabel = `${text}: answer ${label}`;
  }
}
