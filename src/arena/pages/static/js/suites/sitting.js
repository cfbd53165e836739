import { api } from "../api.js";
import { pause } from "../dom.js";

/**
 * @typedef {{html: string, hitLimit: boolean}} Side
 * @typedef {{id: string, prompt: string, systemPrompt: string | null, a: Side, b: Side}} Card
 * @typedef {{order: string[], cards: Card[], votes: number, canUndo: boolean, left: number, verdictIsIn: boolean}} State
 */

/** A voter's queue. A choice moves it on at once, and reaches the server behind those before it. */
export class Sitting {
  /** @type {State | null} */
  state = null;
  /** @type {Map<string, Card>} */
  #cards = new Map();
  /** Cards whose choice the server has not confirmed. @type {Set<string>} */
  #unsaved = new Set();
  /** @type {Promise<unknown>} */
  #requests = Promise.resolve();
  #address;

  /** @param {string} suiteId */
  constructor(suiteId) {
    this.#address = `/api/suites/${encodeURIComponent(suiteId)}/sitting`;
  }

  /** Those that wait for a choice, the next one first. */
  get cards() {
    return (this.state?.order ?? []).filter((id) => !this.#unsaved.has(id)).flatMap((id) => this.#cards.get(id) ?? []);
  }

  get isSaved() {
    return this.#unsaved.size === 0;
  }

  resume() {
    return this.#send("", {});
  }

  /** If it fails, its card is the next again. @param {string} cardId @param {string} choice @param {string} reason */
  choose(cardId, choice, reason) {
    this.#unsaved.add(cardId);
    // A server on this machine would compete with the painting of the next card.
    this.#inTurn(() => pause(100));
    return this.#send("/choices", { cardId, choice, reason }).finally(() => this.#unsaved.delete(cardId));
  }

  undo() {
    return this.#send("/undo", {});
  }

  /** @returns {Promise<{prompt: string, a: string, b: string, choice: string, reason: string | null}[]>} */
  end() {
    return this.#inTurn(() => api("POST", `${this.#address}/end`));
  }

  /** @param {string} path @param {object} body */
  #send(path, body) {
    return this.#inTurn(async () => {
      /** @type {State} */
      const state = await api("POST", this.#address + path, { ...body, held: [...this.#cards.keys()] });
      const kept = [...this.#cards.values()].filter((card) => state.order.includes(card.id));
      this.#cards = new Map([...kept, ...state.cards].map((card) => [card.id, card]));
      this.state = state;
    });
  }

  /** @template T @param {() => Promise<T>} request */
  #inTurn(request) {
    const done = this.#requests.then(request);
    this.#requests = done.catch(() => {});
    return done;
  }
}
