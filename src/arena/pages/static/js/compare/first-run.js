import { api, patientGet } from "../api.js";
import { find, pause, say } from "../dom.js";

const POLL_MILLISECONDS = 500;
const card = find("#embedded");
const bar = find("progress", card, HTMLProgressElement);

/** Loads the catalog, offers the ways forward if there is no provider, and follows the embedded models. */
export class Setup {
  #composer;
  /** @type {Catalog | null} */
  #catalog = null;
  #hasFailed = false;

  /** @param {import("./composer.js").Composer} composer */
  constructor(composer) {
    this.#composer = composer;
    find("#start-embedded").onclick = find("#retry-embedded").onclick = () => this.#startEmbedded();
  }

  async begin() {
    await Promise.all([this.#loadCatalog(false), this.#followEmbedded()]).catch((error) => say(find("#catalog-problems"), error));
  }

  /** @param {boolean} useDefaults */
  async #loadCatalog(useDefaults) {
    /** @type {Catalog} */
    const catalog = await patientGet("/api/models", (problem) => say(find("#catalog-problems"), problem));
    this.#catalog = catalog;
    this.#showWays();
    this.#composer.setCatalog(catalog, useDefaults);
  }

  /** The embedded models count as a provider only while they may yet work. */
  #showWays() {
    if (!this.#catalog) return;
    const hasOther = this.#catalog.models.some((model) => model.usable && model.provider !== "embedded");
    find("#first-run").hidden = this.#hasFailed ? hasOther : this.#catalog.hasProvider;
  }

  async #startEmbedded() {
    try {
      await api("POST", "/api/embedded");
      await Promise.all([this.#loadCatalog(true), this.#followEmbedded()]);
    } catch (error) {
      this.#show({ state: "failed", message: /** @type {Error} */ (error).message, doneBytes: 0, totalBytes: 0 });
    }
  }

  async #followEmbedded() {
    while (this.#show(await patientGet("/api/embedded"))) await pause(POLL_MILLISECONDS);
  }

  /** True while there is more to come. @param {{state: string, message: string, doneBytes: number, totalBytes: number}} progress */
  #show({ state, message, doneBytes, totalBytes }) {
    const isWorking = !["idle", "ready", "failed"].includes(state);
    const isCounting = state === "downloading" && totalBytes > 0;
    card.hidden = !isWorking && state !== "failed";
    bar.hidden = !isCounting;
    if (isCounting) bar.value = doneBytes / totalBytes;
    const line = find("#embedded-message");
    if (line.textContent !== message) line.textContent = message;
    const megabytes = `${Math.round(doneBytes / 1e6)} of ${Math.round(totalBytes / 1e6)} MB.`;
    find("#embedded-bytes").textContent = isWorking ? `${isCounting ? megabytes : ""} You can send a prompt now; it waits for them.` : "";
    find("#retry-embedded").hidden = state !== "failed";
    this.#hasFailed = state === "failed";
    this.#showWays();
    return isWorking;
  }
}
