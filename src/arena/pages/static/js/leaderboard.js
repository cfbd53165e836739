// Applies a filter as soon as it changes, and keeps the keyboard's place. The forms work without this.
import { announce, find } from "./dom.js";

const main = find("#main");
let latest = "";

/** @param {HTMLFormElement} form */
async function apply(form) {
  const fields = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
  const address = (latest = `/leaderboard?${new URLSearchParams(fields)}`);
  main.ariaBusy = "true";
  const html = await fetch(address).then((reply) => (reply.ok ? reply.text() : null), () => null);
  if (address !== latest) return;
  if (html === null) return location.assign(address);
  const focused = main.contains(document.activeElement) && document.activeElement?.id;
  const news = form.closest("#switch") ? "#verdict" : "#headline";
  main.replaceChildren(...find("#main", new DOMParser().parseFromString(html, "text/html")).children);
  main.querySelectorAll("noscript").forEach((each) => each.remove()); // a parser without scripts fills them
  main.ariaBusy = null;
  history.replaceState(null, "", address);
  if (focused) document.getElementById(focused)?.focus();
  announce(find(news).textContent ?? "");
}

main.addEventListener("change", ({ target }) => {
  const form = target instanceof Element && target.closest("form");
  if (form && form.reportValidity()) apply(form);
});
main.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target instanceof HTMLFormElement) apply(event.target);
});
