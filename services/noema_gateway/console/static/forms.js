// What a form shows is the answer to what it now holds, and a failure stays until it is dismissed.
const NO_ANSWER = "Noema did not answer, so this may not have been done. Try again.";
const OUTDATED = "The form was changed meanwhile, so its result is not shown. Send it again.";

const formOf = ({ detail }) => detail.ctx?.request.form;
const contentOf = (form) =>
  JSON.stringify([...new FormData(form)].map(([name, value]) => [name, value.name ?? value]));
const sending = new Set();
// By the place of each answer: what was pressed, for when the form has left the page.
const failed = new Map();

function notice(text, tone = "") {
  const made = Object.assign(document.createElement("p"), { className: `notice ${tone}`, textContent: text });
  made.role = tone === "bad" ? "alert" : "status";
  return made;
}

function keepFailures() {
  for (const [answer, pressed] of failed) {
    if (answer.isConnected) continue;
    const kept = answer.firstElementChild;
    kept.prepend(`${pressed}. `);
    document.getElementById("failures").append(kept);
    failed.delete(answer);
  }
}

// The API names a field as its JSON does. The form has a label for it.
function nameFields(form, said) {
  const detail = said.querySelector("[data-detail]");
  if (!detail) return;
  detail.textContent = detail.textContent.replace(/(^|; )(\w+)(?=[:,] )/g, (found, before, name) => {
    const field = form.elements.namedItem(name);
    const label = field?.ariaLabel ?? field?.labels?.[0]?.firstChild.textContent;
    if (!label?.trim()) return found;
    field.ariaInvalid = "true";
    field.closest("details")?.setAttribute("open", "");
    return `${before}“${label.replace(/\(.*/, "").trim()}”`;
  });
}

function fail(ctx, said) {
  ctx.failed = true;
  const dismiss = () => {
    if (ctx.target.contains(said)) failed.delete(ctx.target);
    said.remove();
  };
  nameFields(ctx.request.form, said);
  said.append(" ", Object.assign(document.createElement("button"), { type: "button", className: "dismiss", textContent: "Dismiss", onclick: dismiss }));
  ctx.target.replaceChildren(said);
  ctx.target.scrollIntoView({ block: "nearest" });
  failed.set(ctx.target, ctx.pressed);
  keepFailures();
}

on("htmx:config:request", (event) => {
  const { ctx } = event.detail;
  const form = formOf(event);
  if (!form) return;
  const button = ctx.request.submitter ?? form.querySelector("button");
  const about = form.closest("article")?.querySelector("h2") ?? form.closest("li")?.querySelector(".what, a, code");
  ctx.pressed = [button, about].filter(Boolean).map((each) => each.textContent.trim()).join(": ");
  ctx.content = contentOf(form);
  ctx.target.replaceChildren();
  failed.delete(ctx.target);
});

// Long work shows that it is still going on.
on("htmx:before:request", (event) => {
  const { ctx } = event.detail;
  if (!formOf(event) || composerOf(event)) return;
  const doing = ctx.request.submitter?.dataset.working ?? "Working";
  const started = Date.now();
  const shown = notice("", "working");
  // A screen reader hears this once, and not every second.
  const seconds = Object.assign(document.createElement("span"), { ariaHidden: "true" });
  shown.append(doing, seconds, Object.assign(document.createElement("progress"), { ariaLabel: doing }));
  const ticking = setInterval(() => {
    seconds.textContent = `: ${Math.round((Date.now() - started) / 1000)} s so far`;
    if (!ctx.target.firstChild) ctx.target.append(shown);
  }, 1000);
  ctx.stopWorking = () => {
    clearInterval(ticking);
    shown.remove();
  };
});
on("htmx:finally:request", (event) => event.detail.ctx?.stopWorking?.());

on("htmx:before:request", (event) => formOf(event) && sending.add(event.detail.ctx));
on("htmx:finally:request", (event) => sending.delete(event.detail.ctx));
on("htmx:error", (event) => formOf(event) && fail(event.detail.ctx, notice(NO_ANSWER, "bad")));
on("htmx:after:swap", keepFailures);

on("htmx:after:request", (event) => {
  const { ctx } = event.detail;
  const form = formOf(event);
  if (!form) return;
  const { status } = ctx.response;
  const instead = (said) => {
    event.preventDefault();
    ctx.target.replaceChildren(said);
  };
  const lasting = new DOMParser().parseFromString(ctx.text, "text/html").querySelector("[data-lasting]");
  // A proxy's error page has no such part.
  if (lasting || status >= 400) {
    event.preventDefault();
    fail(ctx, lasting ?? notice(NO_ANSWER, "bad"));
  } else if (ctx.hx.redirect) {
    // To leave now would lose the other form's answer.
    if (sending.size > 1) instead(notice("Done."));
  } else if (status === 200 && contentOf(form) !== ctx.content) {
    instead(notice(OUTDATED, "warn"));
  }
});

on("input", ({ target }) => {
  const { form } = target;
  target.ariaInvalid = null;
  const answer = form?.matches("[hx-post]") && (form.querySelector(".answer") ?? form.nextElementSibling);
  if (answer && !failed.has(answer)) answer.replaceChildren();
});

// The chat's box is emptied at once, and its messages are sent in turn. One that fails is put back.
const composerOf = (event) => formOf(event)?.matches(".composer") && formOf(event);
let messages = 0;

on("htmx:config:request", (event) => {
  const fields = composerOf(event)?.elements;
  if (!fields) return;
  fields.text.value = "";
  // The same words again are another message.
  fields.form_id.value = `${fields.form_id.value.split(".")[0]}.${++messages}`;
});

on("htmx:finally:request", (event) => {
  const { ctx } = event.detail;
  const fields = composerOf(event)?.elements;
  if (!fields) return;
  if (ctx.failed) {
    fields.text.value = [ctx.request.body.get("text"), fields.text.value].filter(Boolean).join("\n");
    // If it did arrive, sending it again has no second effect.
    fields.form_id.value = ctx.request.body.get("form_id");
  }
  htmx.trigger("#live", "every", {}, false);
});

on("htmx:after:swap", (event) => {
  if (event.target.id === "live") document.querySelector(".composer:focus-within")?.scrollIntoView({ block: "nearest" });
});

addEventListener("beforeunload", (event) => {
  if ([...sending].some((ctx) => ctx.request.form.matches(".composer"))) event.preventDefault();
});
