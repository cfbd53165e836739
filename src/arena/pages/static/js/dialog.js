import { find, say } from "./dom.js";

/**
 * Opens a dialog that holds a form. It closes when `submit` succeeds, and shows the error when it fails.
 * @param {string} selector
 * @param {Record<string, string>} values to fill in, by field name
 * @param {(fields: FormData) => Promise<unknown>} submit
 */
export function ask(selector, values, submit) {
  const dialog = find(selector, document, HTMLDialogElement);
  const form = find("form", dialog, HTMLFormElement);
  const error = find("[role=alert]", dialog);
  for (const [name, value] of Object.entries(values)) find(`[name=${name}]`, form, HTMLInputElement).value = value;
  say(error, null);
  find("[data-close]", dialog).onclick = () => dialog.close();
  form.onsubmit = (event) => {
    event.preventDefault();
    submit(new FormData(form)).then(() => dialog.close(), (problem) => say(error, problem));
  };
  dialog.showModal();
}
