import { api } from "../api.js";
import { copy, find, say } from "../dom.js";

/** @param {Thread} thread @param {() => Promise<void>} onChange */
export function openSharing({ id, shared }, onChange) {
  const dialog = find("#share-dialog", document, HTMLDialogElement);
  const toggle = find("[type=checkbox]", dialog, HTMLInputElement);
  const row = find(".copyable", dialog);
  const link = `${find("#share").dataset.address}/?thread=${id}`;
  /** @param {unknown} problem */
  const show = (problem) => {
    toggle.checked = shared;
    row.hidden = !shared;
    say(find("[role=alert]", dialog), problem);
  };
  find("input", row, HTMLInputElement).value = link;
  find("button", row).onclick = () => copy(find("button", row), link);
  toggle.onchange = async () => {
    const wanted = toggle.checked;
    try {
      await api("PATCH", `/api/arena/threads/${id}`, { shared: wanted });
      shared = wanted;
      show(null);
      await onChange();
    } catch (problem) {
      show(problem);
    }
  };
  show(null);
  dialog.showModal();
}
