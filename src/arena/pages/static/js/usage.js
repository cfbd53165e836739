// Releasing doubtful bookings. The server draws the page, so a release ends in a reload.
import { api } from "./api.js";
import { ask } from "./dialog.js";
import { find } from "./dom.js";

for (const button of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-bookings]"))) {
  button.onclick = () => {
    find("#release-title span").textContent = button.dataset.amount ?? "";
    const ids = button.dataset.bookings?.split(" ");
    ask("#release-dialog", {}, () => api("POST", "/api/usage/bookings/release", { ids }).then(() => location.reload()));
  };
}
