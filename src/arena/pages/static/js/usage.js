// Releasing a doubtful booking. The server draws the page, so a release ends in a reload.
import { api } from "./api.js";
import { ask } from "./dialog.js";
import { find } from "./dom.js";

for (const button of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-booking]"))) {
  button.onclick = () => {
    find("#release-title span").textContent = button.dataset.amount ?? "";
    ask("#release-dialog", {}, () => api("POST", `/api/usage/bookings/${button.dataset.booking}/release`).then(() => location.reload()));
  };
}
