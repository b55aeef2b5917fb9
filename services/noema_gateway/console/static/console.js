// Comforts only: every page and form works without scripts, though it is then not live.
const STEADY_MS = 1000;
const page = document.documentElement;
const on = (name, listener) => document.addEventListener(name, listener);
const polls = (event) => event.detail.ctx?.sourceElement.matches("[data-polls]");

// Before the first paint.
page.dataset.theme = localStorage.getItem("theme") ?? "";
// The server writes times in this zone. Signing in sets it, so only a change of zone needs a reload.
const zone = `noema_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}`;
const knowsZone = () => document.cookie.split("; ").includes(zone);
if (!knowsZone()) {
  document.cookie = `${zone}; path=/; max-age=31536000; samesite=lax`;
  if (knowsZone() && "reloadable" in page.dataset) location.reload();
}

on("DOMContentLoaded", () => {
  const theme = document.getElementById("theme");
  if (theme) theme.value = page.dataset.theme;
  theme?.addEventListener("change", () => {
    localStorage.setItem("theme", (page.dataset.theme = theme.value));
  });
  document.querySelector(".side [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  document.querySelector(".composer")?.scrollIntoView({ block: "end" });
});

on("pointerdown", ({ target }) => {
  if (!target.closest(".account")) document.querySelector(".account")?.removeAttribute("open");
});

on("keydown", (event) => {
  const { key, target } = event;
  const menu = document.querySelector(".account[open]");
  if (key === "Escape" && menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
  if (key === "/" && !target.matches("input, textarea, select")) {
    const box = document.querySelector("[data-slash]");
    if (box) event.preventDefault();
    box?.focus();
  }
  if (key === "Enter" && target.matches(".composer textarea") && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    target.form.requestSubmit();
  }
});

on("htmx:before:request", (event) => {
  if (document.hidden && polls(event)) event.preventDefault();
});

// A live page that has gone stale must not look like a quiet night.
const showOffline = (offline) => (document.getElementById("offline").hidden = !offline);
on("htmx:error", (event) => polls(event) && showOffline(true));
on("htmx:after:request", (event) => {
  const { sourceElement, response } = event.detail.ctx;
  const judged = document.querySelector("#live[data-polls]") ?? document.querySelector("[data-polls]");
  if (sourceElement === judged) showOffline(response.status >= 400);
});

// A button that slides under a finger must not take the tap that was meant for another.
const steady = () => [...document.querySelectorAll("[data-steady]")];
let places = new Map();
on("htmx:before:swap", (event) => {
  if (polls(event)) places = new Map(steady().map((each) => [each.id, each.offsetTop]));
});
on("htmx:after:swap", (event) => {
  if (!polls(event) || !places.size) return;
  const moved = steady().filter((each) => places.get(each.id) !== each.offsetTop);
  for (const button of moved.flatMap((each) => [...each.querySelectorAll("button")])) {
    button.disabled = true;
    setTimeout(() => (button.disabled = false), STEADY_MS);
  }
});

// A form that leads back to its own page reloads it, which keeps the reader's place.
on("DOMContentLoaded", () => {
  on("htmx:after:request", (event) => {
    const onward = event.detail.ctx.hx.redirect;
    // To reload the answer to a form would send that form again.
    if (event.defaultPrevented || !onward || !("reloadable" in page.dataset)) return;
    if (new URL(onward, location).href !== location.href.split("#")[0]) return;
    event.preventDefault();
    event.detail.ctx.request.form?.reset();
    location.reload();
  });
});
