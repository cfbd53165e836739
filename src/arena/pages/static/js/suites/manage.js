// The controls in a suite's heading: opening it to the team, and deleting it.
import { api } from "../api.js";
import { ask } from "../dialog.js";
import { find, say } from "../dom.js";

const suite = find("#suite");
const address = `/api/suites/${encodeURIComponent(suite.dataset.id ?? "")}`;

find("#delete")?.addEventListener("click", () =>
  ask("#delete-dialog", {}, () => api("DELETE", address).then(() => location.assign("/suites"))),
);

const openToTeam = find("#open-to-team", document, HTMLInputElement);
openToTeam?.addEventListener("change", () =>
  api("PATCH", address, { openToTeam: openToTeam.checked }).then(
    // An admin who closes someone else's suite can no longer see it.
    () => suite.dataset.own === "true" || location.assign("/suites"),
    (error) => {
      openToTeam.checked = !openToTeam.checked;
      say(find("#problem"), error);
    },
  ),
);
