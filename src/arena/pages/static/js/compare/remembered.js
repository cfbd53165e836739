/** @typedef {{choices?: Choice[], pick?: number, blind?: boolean, systemPrompt?: string, maxTokens?: string}} Remembered */

const KEY = "arena.compare";

/** @returns {Remembered} */
export function remembered() {
  try {
    return JSON.parse(localStorage.getItem(KEY) ?? "{}") ?? {};
  } catch {
    return {};
  }
}

/** @param {Remembered} changes */
export function remember(changes) {
  store(() => localStorage.setItem(KEY, JSON.stringify({ ...remembered(), ...changes })));
}

/** The unsent prompt of this tab survives a reload. @param {string | null} threadId */
export function draft(threadId) {
  return store(() => sessionStorage.getItem(`${KEY}.draft.${threadId}`)) ?? "";
}

/** @param {string | null} threadId @param {string} text */
export function keepDraft(threadId, text) {
  store(() => sessionStorage.setItem(`${KEY}.draft.${threadId}`, text));
}

/** Storage may be full or switched off, and the page works without it. @template T @param {() => T} use */
function store(use) {
  try {
    return use();
  } catch {
    return null;
  }
}
