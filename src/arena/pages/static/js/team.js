// The Account and People pages. The server draws them, so a change ends in a reload.
import { api } from "./api.js";
import { ask } from "./dialog.js";
import { announce, copy, find, say } from "./dom.js";

const LINK_NOTE = "It works once, within three days.";

/** @param {string} title @param {string} secret @param {string} note */
function showSecret(title, secret, note) {
  const dialog = find("#secret-dialog", document, HTMLDialogElement);
  const button = find(".copyable button", dialog);
  find("h2", dialog).textContent = title;
  find("p", dialog).textContent = `${note} It is not shown again.`;
  find("input", dialog, HTMLInputElement).value = secret;
  button.onclick = () => copy(button, secret);
  dialog.onclose = () => location.reload();
  dialog.showModal();
}

/** @param {unknown} role */
function rightsOf(role) {
  return { isAdmin: role === "admin", mayAutomate: role === "automate" };
}

/** @type {Record<string, (control: HTMLElement, about: DOMStringMap) => Promise<unknown>>} */
const actions = {
  async token(form) {
    const label = new FormData(/** @type {HTMLFormElement} */ (form)).get("label");
    const { token } = await api("POST", "/api/account/tokens", { label });
    showSecret("Your new token", token, "Send it as Authorization: Bearer TOKEN.");
  },
  async invite(form) {
    const fields = new FormData(/** @type {HTMLFormElement} */ (form));
    const { name, signInUrl } = await api("POST", "/api/people", { name: fields.get("name"), ...rightsOf(fields.get("role")) });
    showSecret(`Sign-in link for ${name}`, signInUrl, LINK_NOTE);
  },
  async link(_, { path = "", name }) {
    showSecret(`Sign-in link for ${name}`, (await api("POST", path)).signInUrl, LINK_NOTE);
  },
  async role(select, { path = "", name }) {
    await api("PUT", path, rightsOf(/** @type {HTMLSelectElement} */ (select).value));
    announce(`The role of ${name} is saved.`);
  },
  async remove(_, { path = "", name }) {
    find("#remove-dialog h2 span").textContent = name ?? "";
    ask("#remove-dialog", {}, () => api("DELETE", path).then(() => location.reload()));
  },
};

for (const control of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("main [data-act]"))) {
  const kind = control.matches("form") ? "submit" : control.matches("select") ? "change" : "click";
  control.addEventListener(kind, (event) => {
    event.preventDefault();
    say(find("#problem"), null);
    actions[control.dataset.act ?? ""](control, control.dataset).catch((problem) => say(find("#problem"), problem));
  });
}
