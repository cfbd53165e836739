import { api } from "../api.js";
import { ask } from "../dialog.js";
import { el, find } from "../dom.js";

/** Asks for a suite, and keeps the turn in it as a case. @param {string} turnId @param {HTMLElement} status */
export function saveToSuite(turnId, status) {
  ask("#save-dialog", {}, async (fields) => {
    const { suiteId, suiteName, added } = await api("POST", "/api/arena/saved-cases", { turnId, suite: fields.get("suite") });
    status.replaceChildren(added ? "Saved to " : "Already in ", el("a", { href: `/suites/${suiteId}` }, suiteName));
  });
  api("GET", "/api/suites").then(
    (/** @type {{name: string}[]} */ suites) => find("#suite-names").replaceChildren(...suites.map(({ name }) => el("option", { value: name }))),
    () => {}, // the names are only suggestions
  );
}
