// Shortcuts and small comforts. Every page works without them.
"use strict";

const isTyping = (element) =>
  element.matches("textarea, select, input:not([type=radio], [type=checkbox])");

// An element with data-key="s" is pressed, or focused if it takes text, by the key s.
document.addEventListener("keydown", (event) => {
  const focused = event.target;
  if (event.isComposing || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (event.key === "Enter") focused.form?.requestSubmit();
    return;
  }
  if (isTyping(focused)) {
    if (event.key === "Escape") focused.blur();
    return;
  }
  if (event.key === "Enter" && focused.matches("a, button, summary")) return;
  const target = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!target) return;
  event.preventDefault();
  // A key held down must not label one document after another unseen.
  if (event.repeat) return;
  if (isTyping(target)) target.focus();
  else target.click();
});

// Where a document takes one label, a typed class and a picked one exclude each other.
document.addEventListener("input", ({ target }) => {
  const typed = target.form?.elements.other;
  if (!typed) return;
  if (target.type === "radio") typed.value = "";
  if (target !== typed) return;
  for (const radio of target.form.querySelectorAll("[type=radio]")) {
    radio.checked = !typed.value && radio.defaultChecked;
  }
});

// A double press must not cast two votes, of which Undo would take back only one.
let sending = false;
addEventListener("pageshow", () => (sending = false));
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) event.preventDefault();
  if (form.id !== "ballot") return;
  const vote = new FormData(form, event.submitter);
  const decided = ["label", "labels", "other", "none"].some((name) => vote.get(name)?.trim());
  if (!decided) form.elements.other.focus();
  if (sending || !decided) event.preventDefault();
  else sending = true;
});

// An element with data-live is fetched again every five seconds while it can be seen.
async function refresh() {
  const live = document.querySelector("[data-live]");
  if (!live) return;
  if (!document.hidden && !live.contains(document.activeElement) && getSelection().isCollapsed) {
    const html = await fetch(location.href).then((answer) => answer.text(), () => "");
    const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("[data-live]");
    if (fresh) live.replaceWith(fresh);
    else live.classList.add("stale");
  }
  setTimeout(refresh, 5000);
}
setTimeout(refresh, 5000);

document.querySelector("nav [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
