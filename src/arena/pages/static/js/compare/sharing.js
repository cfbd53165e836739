import { api } from "../api.js";
import { copy, find, say } from "../dom.js";

/** Shows only what the server has just said: another tab, or a request whose reply was lost, may have changed it.
 * @param {string} id @param {() => Promise<boolean>} isShared reads the thread again */
export function openSharing(id, isShared) {
  const dialog = find("#share-dialog", document, HTMLDialogElement);
  const toggle = find("[type=checkbox]", dialog, HTMLInputElement);
  const row = find(".copyable", dialog);
  const error = find("[role=alert]", dialog);
  const link = `${find("#share").dataset.address}/?thread=${id}`;

  async function refresh() {
    toggle.indeterminate = true;
    await changing;
    toggle.checked = await isShared();
    toggle.indeterminate = toggle.disabled = false;
    row.hidden = !toggle.checked;
  }

  find("input", row, HTMLInputElement).value = link;
  find("button", row).onclick = () => copy(find("button", row), link);
  toggle.onchange = async () => {
    say(error, null);
    changing = api("PATCH", `/api/arena/threads/${id}`, { shared: toggle.checked }).catch((problem) => say(error, problem));
    await refresh().catch((problem) => say(error, problem));
  };
  say(error, null);
  toggle.disabled = row.hidden = true;
  dialog.showModal();
  refresh().catch((problem) => say(error, problem));
}

/** @type {Promise<unknown> | undefined} */
let changing;
