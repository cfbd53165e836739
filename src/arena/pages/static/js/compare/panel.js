import { ApiError, api, send } from "../api.js";
import { announce, copy, find, fromTemplate, pause, say } from "../dom.js";
import { shortName, usageLine } from "../format.js";
import { LiveText } from "./live-text.js";
import { partsOf } from "./stream.js";

const RECONNECT_MILLISECONDS = 1500;

/** One answer. It has its own request, so nothing that happens to another can hold it up. */
export class Panel {
  element = fromTemplate("panel-template");
  /** @type {AbortController | null} */
  #connection = null;
  #starting = false;
  /** @type {string | null} */
  #html = null;
  #canInteract;
  #onChange;

  /**
   * @param {Answer} answer @param {boolean} canInteract @param {() => void} onChange
   * @param {() => number | null} retryLimit the output limit that is now asked for
   */
  constructor(answer, canInteract, onChange, retryLimit) {
    this.answer = answer;
    this.#canInteract = canInteract;
    this.#onChange = onChange;
    this.element.ariaLabel = `Answer ${answer.label}`;
    this.#part(".label").textContent = answer.label;
    this.button("stop").onclick = () => this.#stop();
    this.button("retry").onclick = () => this.#start(retryLimit());
    this.button("copy").onclick = () => copy(this.button("copy"), this.answer.content);
    // A browser allows six connections to a host, so a tab that nobody is looking at lets go of its own.
    document.addEventListener("visibilitychange", () => {
      if (this.isRunning && !this.#starting) document.hidden ? this.#connection?.abort() : this.#follow();
    });
    this.#show();
  }

  /** Starts an answer that nobody has started, or picks up one that is running. */
  begin() {
    if (this.answer.status === "pending" && this.#canInteract) this.#start();
    else if (this.isRunning) this.#follow();
  }

  get isRunning() {
    return this.answer.status === "pending" || this.answer.status === "streaming";
  }

  /** @param {string} act */
  button(act) {
    return find(`[data-act=${act}]`, this.element, HTMLButtonElement);
  }

  /** Takes the answer as the thread now has it. @param {Answer} answer */
  update(answer) {
    const wasRevealed = answer.modelId !== this.answer.modelId;
    if (this.isRunning && !wasRevealed) return; // its own stream knows better
    this.answer = answer;
    this.#connection?.abort();
    this.#show();
    if (this.isRunning) this.#follow();
  }

  /** @param {string} selector */
  #part(selector) {
    return find(selector, this.element);
  }

  /** @param {number | null} [maxTokens] */
  async #start(maxTokens) {
    this.#change({ status: "pending", error: null, errorCode: null, hitLimit: false, usage: null });
    const signal = this.#connect();
    this.#starting = true;
    try {
      const response = await send("POST", "/api/model-responses?html=true", { responseId: this.answer.id, maxTokens }, signal);
      this.#starting = false;
      await this.#read(response);
    } catch (error) {
      this.#starting = false;
      // 409: another tab was first, and its answer can be followed.
      if (error instanceof ApiError && error.status !== 409 && !signal.aborted) return this.#fail(error);
    }
    if (this.isRunning && !signal.aborted) this.#follow();
  }

  async #follow() {
    const signal = this.#connect();
    while (this.isRunning && !signal.aborted && !document.hidden) {
      try {
        await this.#read(await send("GET", `/api/model-responses/${this.answer.id}/stream?html=true`, undefined, signal));
      } catch (error) {
        if (error instanceof ApiError && error.status === 404) return this.#fail(error);
      }
      if (!this.isRunning || signal.aborted) return;
      this.#part(".state").textContent = "reconnecting…";
      await pause(RECONNECT_MILLISECONDS);
    }
  }

  #connect() {
    this.#connection?.abort();
    this.#connection = new AbortController();
    return this.#connection.signal;
  }

  /** @param {Response} response */
  async #read(response) {
    let live = this.#clear();
    for await (const { type, delta = "", data } of partsOf(response)) {
      if (type === "text-start") this.#part(".state").textContent = "writing…";
      else if (type === "reasoning-start") this.#part(".state").textContent = "thinking…";
      else if (type === "text-delta") live.add(delta);
      else if (type === "data-html") live.patch(data);
      else if (type === "data-restart") live = this.#clear();
      else if (type === "data-response") this.#change(data);
      else if (type === "reasoning-delta") {
        this.#part(".reasoning").hidden = false;
        this.#part(".reasoning p").append(delta);
      }
    }
  }

  #clear() {
    this.#html = null;
    this.#part(".state").textContent = "waiting…";
    this.#part(".reasoning").hidden = true;
    this.#part(".reasoning p").textContent = "";
    return new LiveText(this.#part(".answer"));
  }

  async #stop() {
    await api("POST", `/api/model-responses/${this.answer.id}/cancel`).catch((error) => say(this.#part(".failure"), error));
  }

  /** @param {ApiError} error */
  #fail(error) {
    this.#change({ status: "failed", error: error.message, errorCode: error.code });
  }

  /** @param {Partial<Answer>} changes */
  #change(changes) {
    const hadFocus = this.element.querySelector("header")?.contains(document.activeElement);
    this.answer = { ...this.answer, ...changes };
    this.#show();
    // Never to the button that took the pressed one's place: after Stop, Enter would pay for a retry.
    if (hadFocus) /** @type {HTMLElement | null} */ (this.element.closest(".round"))?.focus({ preventScroll: true });
    if (!this.isRunning) announce(`Answer ${this.answer.label}: ${this.answer.error ?? "finished."}`);
    this.#onChange();
  }

  #show() {
    const { modelName, effort, status, html, content, error, errorCode, reasoning, usage } = this.answer;
    this.element.dataset.status = status;
    this.#part(".name").textContent = shortName(modelName ?? "");
    this.#part(".name").title = modelName ? `${this.answer.modelId} at ${this.answer.provider || "an unknown provider"}` : "";
    const effortWords = effort === "none" ? "no reasoning" : effort && `${effort} effort`;
    this.#part(".effort").textContent = [this.answer.variant && this.answer.modelId, effortWords].filter(Boolean).join(", ");
    this.#part(".state").textContent = this.isRunning ? "waiting…" : "";
    this.#part(".answer").ariaBusy = String(this.isRunning);
    if (html !== this.#html) this.#part(".answer").innerHTML = this.#html = html;
    this.#part(".reasoning").hidden = !reasoning;
    this.#part(".reasoning p").textContent = reasoning ?? "";
    this.#part(".failure").classList.toggle("bad", errorCode !== "ABORTED");
    say(this.#part(".failure"), error);
    say(this.#part(".figures"), usage && usageLine(usage));
    this.button("stop").hidden = !this.isRunning || !this.#canInteract;
    this.button("retry").hidden = status !== "failed" || !this.#canInteract;
    this.button("copy").hidden = this.isRunning || !content;
  }
}
