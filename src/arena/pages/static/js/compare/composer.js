import { api } from "../api.js";
import { problemsOf } from "../catalog.js";
import { debounced, find, say } from "../dom.js";
import { dollars, shortName } from "../format.js";
import { unmet } from "../picker.js";
import { draft, keepDraft, remember, remembered } from "../remembered.js";
import { Attachments } from "./attachments.js";
import { Lineup } from "./lineup.js";

const form = find("#composer", document, HTMLFormElement);
const prompt = find("#prompt", form, HTMLTextAreaElement);
const systemPrompt = find("#system-prompt", form, HTMLTextAreaElement);
const maxTokens = find("#max-tokens", form, HTMLInputElement);
const blind = find("#blind", form, HTMLInputElement);
const lift = find("#lift input", form, HTMLInputElement);
const error = find("#composer-error");
const optionsToggle = find("#options-toggle");

/** The prompt box and all that goes with a turn. The typed prompt stays until the server has stored it. */
export class Composer {
  /** @type {Thread | null} */
  #thread = null;
  #lineup = new Lineup(Number(form.dataset.maxContestants), () => this.#lineupEdited(), () => this.#unfoldLineup());
  #attachments = new Attachments(() => this.#filesChanged());
  /** Why Send has to wait, by cause. @type {Map<string, string>} */
  #waits = new Map();
  #isSending = false;
  /** A press has failed. Its reason stays until the next edit, whatever estimate arrives meanwhile. */
  #hasFailed = false;
  #estimates = 0;
  #estimateSoon = debounced(() => this.#estimate(), 250);
  #onTurn;

  /** @param {Thread | null} thread @param {(threadId: string) => Promise<void>} onTurn */
  constructor(thread, onTurn) {
    this.#onTurn = onTurn;
    const saved = remembered();
    const last = thread?.rounds.at(-1);
    const typed = draft(thread?.id ?? null);
    prompt.value = typed.prompt ?? "";
    systemPrompt.value = typed.systemPrompt ?? last?.systemPrompt ?? "";
    // One that no turn above shows must not go out unseen.
    this.#showOptions(systemPrompt.value !== (last?.systemPrompt ?? ""));
    maxTokens.value = saved.maxTokens ?? "";
    blind.checked = (last && last.responses.length > 1 ? last.blind : saved.blind) ?? true;
    this.#listen();
    form.hidden = false;
    if (thread) this.#lineup.fold();
    else prompt.focus();
    this.setThread(thread);
  }

  /** @param {Thread | null} thread */
  setThread(thread) {
    this.#thread = thread;
    prompt.placeholder = thread ? "Ask a follow-up…" : "Ask anything…";
    const last = thread?.rounds.at(-1);
    if (last?.revealed && !this.#lineup.isKnown) {
      this.#lineup.unfold(last.responses.map(({ provider, modelId, effort, variant }) => (
        variant ? { id: variant, effort: null } : { id: `${provider}:${modelId}`, effort: effort ?? null })));
    }
    this.#lineup.show();
    this.#changed();
  }

  /** @param {Catalog} catalog @param {boolean} [useDefaults] in place of what was remembered */
  setCatalog(catalog, useDefaults = false) {
    const lineup = this.#lineup;
    lineup.setCatalog(catalog);
    say(find("#catalog-problems"), problemsOf(catalog));
    if (useDefaults || !this.#thread) this.#restoreLineup(catalog, useDefaults);
    lineup.show();
    this.#changed();
  }

  /** The output limit in the Options, if there is one. */
  get maxTokens() {
    return maxTokens.valueAsNumber || null;
  }

  /** @param {string} cause @param {string | null} reason null once the wait is over */
  wait(cause, reason) {
    if (reason) this.#waits.set(cause, reason);
    else if (this.#waits.delete(cause)) this.#estimateSoon(); // answers that have ended are now history
    this.#showState();
  }

  /** @param {Catalog} catalog @param {boolean} useDefaults */
  #restoreLineup(catalog, useDefaults) {
    const lineup = this.#lineup;
    const address = new URLSearchParams(location.search);
    const saved = useDefaults ? {} : remembered();
    lineup.names = address.getAll("pool");
    const pool = lineup.choices;
    const stillThere = (saved.choices ?? []).flatMap(({ id, effort }) => {
      const model = lineup.model(id);
      if (!model || (!model.usable && catalog.hasProvider)) return [];
      return [{ id, effort: effort === null || model.efforts.includes(effort) ? effort : model.defaultEffort }];
    });
    const defaults = catalog.defaults.map((id) => ({ id, effort: lineup.model(id)?.defaultEffort ?? null }));
    lineup.choices = [pool, stillThere].find((choices) => choices.length) ?? defaults;
    Object.assign(lineup, { isKnown: true, keepsSeats: false });
    lineup.pick = Math.min(lineup.choices.length, Number(pool.length ? address.get("pick") : stillThere.length && saved.pick) || 0);
    const added = lineup.model(address.get("add") ?? "");
    if (added) {
      history.replaceState(null, "", "/");
      lineup.add(added);
    }
  }

  #listen() {
    form.onsubmit = (event) => {
      event.preventDefault();
      this.#send();
    };
    prompt.onkeydown = (event) => {
      // A phone's keyboard has no Shift+Enter, so there Enter stays a line break.
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
      event.preventDefault();
      form.requestSubmit();
    };
    form.oninput = () => (this.#hasFailed = false);
    prompt.oninput = systemPrompt.oninput = () => {
      keepDraft(this.#thread?.id ?? null, { prompt: prompt.value, systemPrompt: systemPrompt.value });
      this.#changed();
    };
    maxTokens.oninput = blind.onchange = lift.onchange = () => {
      remember({ maxTokens: maxTokens.value, blind: blind.checked });
      this.#changed();
    };
    optionsToggle.onclick = () => this.#showOptions(optionsToggle.ariaExpanded !== "true");
    maxTokens.oninvalid = () => this.#showOptions(true);
  }

  /** @param {boolean} open */
  #showOptions(open) {
    optionsToggle.ariaExpanded = String(open);
    find("#options").hidden = !open;
  }

  #lineupEdited() {
    // A thread's contestants are its own, and the next comparison still starts from the saved ones.
    if (!this.#thread) remember({ choices: this.#lineup.choices, pick: this.#lineup.pick });
    this.#hasFailed = false;
    this.#changed();
  }

  async #unfoldLineup() {
    try {
      this.#lineup.unfold(await api("GET", `/api/arena/threads/${this.#thread?.id}/lineup`));
      this.#hasFailed = false;
      this.#changed();
    } catch (problem) {
      this.#fail(problem);
    }
  }

  /** @param {unknown} problem */
  #fail(problem) {
    this.#hasFailed = true;
    say(error, problem);
  }

  #filesChanged() {
    this.#lineup.needs = this.#attachments.needs;
    if (this.#lineup.needs.length && !this.#lineup.isKnown) this.#unfoldLineup();
    this.#lineup.show();
    this.wait("files", this.#attachments.isChecking ? "The prompt can go once its files have been checked." : null);
    this.#changed();
  }

  #changed() {
    prompt.style.height = "auto";
    prompt.style.height = `${prompt.scrollHeight}px`;
    this.#showState();
    this.#estimateSoon();
  }

  get #isBlind() {
    const count = this.#lineup.isKnown ? this.#lineup.choices.length : (this.#thread?.rounds.at(-1)?.responses.length ?? 0);
    return this.#lineup.pick > 0 || (blind.checked && count > 1);
  }

  get #hasContestants() {
    return this.#lineup.keepsSeats || this.#lineup.choices.length > 0;
  }

  #showState() {
    const [wait] = this.#waits.values();
    const send = find("#send", form, HTMLButtonElement);
    send.disabled = Boolean(wait) || !this.#hasContestants;
    send.title = wait ?? "";
    blind.disabled = this.#lineup.pick > 0;
    if (blind.disabled) blind.checked = true;
    optionsToggle.classList.toggle("in-use", Boolean(systemPrompt.value || maxTokens.value));
    const wouldReveal = !this.#isBlind && this.#thread?.rounds.at(-1)?.revealed === false;
    const note = (prompt.value && wait) || (wouldReveal && "A turn that is not blind also reveals the hidden answers above.");
    say(find("#composer-note"), note || null);
    const unable = this.#lineup.choices.flatMap(({ id }) => {
      const model = this.#lineup.model(id);
      const lack = model && unmet(model, this.#lineup.needs);
      return lack ? `${shortName(model.name)} ${lack}, so it will not be asked.` : [];
    });
    say(find("#unable"), [...new Set(unable)].join(" ") || null);
  }

  /** @param {string} text */
  #body(text) {
    return {
      prompt: text,
      threadId: this.#thread?.id ?? null,
      ...this.#lineup.request,
      blind: this.#isBlind,
      systemPrompt: systemPrompt.value,
      maxTokens: this.maxTokens,
      allowOverBudget: lift.checked,
    };
  }

  /** Shows the most that the turn can cost. True if it could go out now. */
  async #estimate() {
    const ticket = ++this.#estimates;
    const body = { ...this.#body(prompt.value.trim() ? prompt.value : "?"), files: this.#attachments.facts };
    /** @type {{atMostUsd?: number | null, fittedTokens?: number | null, unevenHistory?: boolean, refusal?: {error: string, code: string} | null}} */
    const { atMostUsd, fittedTokens, unevenHistory, refusal } = this.#hasContestants
      ? await api("POST", "/api/arena/estimates", body).catch(({ message, code }) => ({ refusal: { error: message, code } }))
      : {};
    if (ticket === this.#estimates) {
      const isFree = atMostUsd === 0 && this.#lineup.models.some((model) => model.usable);
      find("#estimate").textContent = atMostUsd ? `at most ${dollars(atMostUsd, true)}` : isFree ? "no cost" : "";
      say(find("#fitted"), fittedTokens ? `Answers are limited to ${fittedTokens.toLocaleString("en")} tokens, to fit the ceiling for one call.` : undefined);
      find("#uneven").hidden = !unevenHistory;
      if (!this.#hasFailed) say(error, refusal?.error);
      find("#lift").hidden = lift.disabled || (!lift.checked && !fittedTokens && refusal?.code !== "OVER_CEILING");
    }
    return !refusal;
  }

  async #send() {
    const { files } = this.#attachments;
    if (this.#isSending || this.#waits.size || !this.#hasContestants || !(prompt.value.trim() || files.length)) return;
    // As in any chat, what is typed next is the follow-up. On a phone, the keyboard would cover the answers.
    if (!matchMedia("(pointer: coarse)").matches) prompt.focus();
    this.#isSending = true;
    this.#hasFailed = false;
    const body = this.#body(prompt.value);
    try {
      // An open turn is checked call by call, so without this a budget could let only some of them through.
      if (!(await this.#estimate())) return;
      const turn = await api("POST", "/api/arena/turns", { ...body, attachments: files.map(({ name, url }) => ({ name, url })) });
      if (prompt.value === body.prompt) prompt.value = "";
      keepDraft(body.threadId, {});
      keepDraft(turn.threadId, { prompt: prompt.value });
      this.#attachments.remove(files);
      lift.checked = false;
      if (this.#lineup.pick) this.#lineup.fold();
      this.#lineup.keepsSeats = true;
      await this.#onTurn(turn.threadId);
    } catch (problem) {
      this.#fail(problem);
    } finally {
      this.#isSending = false;
    }
  }
}
