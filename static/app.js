"use strict";

// The server shows times in this zone.
document.cookie =
  `crawladmin_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; samesite=lax`;

// hx-swap="patch" changes only what differs, so a poll keeps focus, selection and typing.
function patchChildren(old, fresh) {
  const kept = new Map([...old.children].filter((node) => node.id).map((node) => [node.id, node]));
  let present = old.firstChild;
  const drop = () => {
    const next = present.nextSibling;
    present.remove();
    present = next;
  };
  const ids = new Set([...fresh.children].map((node) => node.id));
  for (const node of [...fresh.childNodes]) {
    const twin = kept.get(node.id);
    // An element that has moved down was dropped on the way here.
    if (twin && !twin.parentNode) present = old.insertBefore(twin, present);
    while (present && present !== twin && (twin || (present.id && !ids.has(present.id)))) drop();
    if (present && present.nodeName === node.nodeName && present.id === node.id) {
      patch(present, node);
      present = present.nextSibling;
    } else {
      old.insertBefore(node, present);
    }
  }
  while (present) drop();
}

function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

htmx.defineExtension("patch", {
  handleSwap(style, target, fragment) {
    if (style !== "patch") return false;
    const focused = document.activeElement;
    patchChildren(target, fragment);
    if (document.activeElement !== focused) focused.focus({ preventScroll: true });
    return [];
  },
});

// A page on which nothing runs yet asks to be polled less often.
let nextPoll = 0;
document.addEventListener("htmx:beforeRequest", (event) => {
  if (event.target.id === "live" && (document.hidden || Date.now() < nextPoll)) event.preventDefault();
});

document.addEventListener("htmx:afterRequest", ({ detail: { xhr, elt } }) => {
  nextPoll = Date.now() + 1000 * (xhr.getResponseHeader("Crawladmin-Poll-Seconds") - 1);
  if (xhr.status) document.getElementById("offline").hidden = xhr.status < 500;
  if (xhr.status === 404 && elt.id === "live") location.reload();
});
document.addEventListener("htmx:sendError", () => {
  document.getElementById("offline").hidden = false;
});

document.addEventListener("click", ({ target }) => {
  if (!("tickAll" in target.dataset)) return;
  const boxes = [...document.querySelectorAll(".tick")];
  const ticks = !boxes.every((box) => box.checked);
  for (const box of boxes) box.checked = ticks;
});

// A link to a setting unfolds it, and puts the cursor there.
const linked = location.hash.startsWith("#field-") && document.getElementById(location.hash.slice(1));
if (linked) {
  linked.closest("details")?.setAttribute("open", "");
  addEventListener("load", () => linked.querySelector("input:not([type=hidden]), textarea, select")?.focus());
}

// An editor's errors come and go as you type.
document.addEventListener("htmx:oobAfterSwap", ({ detail: { target } }) => {
  if (!target.id.endsWith("_errors")) return;
  const field = document.getElementById(target.id.slice(0, -"_errors".length));
  const isInvalid = document.getElementById(target.id).childElementCount > 0;
  if (isInvalid) field?.closest("details")?.setAttribute("open", "");
  if (isInvalid) field?.setAttribute("aria-invalid", "true");
  else field?.removeAttribute("aria-invalid");
});

// The dialog is open for as long as the server gives it a form.
const dialog = document.getElementById("dialog");
if (dialog) {
  let opener;
  dialog.addEventListener("htmx:afterSwap", ({ target }) => {
    if (target !== dialog) return;
    if (!dialog.querySelector("form")) return dialog.close();
    if (!dialog.open) {
      opener = document.activeElement.id;
      dialog.showModal();
    }
    const first = ["[aria-invalid]", "input:checked, input[type=text]"];
    first.map((selector) => dialog.querySelector(selector)).find(Boolean)?.focus();
  });
  dialog.addEventListener("click", (event) => {
    if (!("close" in event.target.dataset)) return;
    event.preventDefault();
    dialog.close();
  });
  dialog.addEventListener("close", () => document.getElementById(opener)?.focus());
}

// "Check now" goes by the filter that is typed beside it, applied or not.
document.querySelector("form#check")?.addEventListener("submit", ({ target }) => {
  target.action = `?${new URLSearchParams(new FormData(document.querySelector("main [role=search]")))}`;
});

// "Map" puts a crawled property into a row of its own, unless one has it already.
document.addEventListener("click", ({ target }) => {
  const crawled = target.dataset?.map;
  if (crawled === undefined) return;
  const rows = document.getElementById("rows");
  const holding = (text) => [...rows.querySelectorAll(".mapping")].find(
    (row) => !row.querySelector("input").disabled && row.querySelector("textarea").value === text);
  if (!holding(crawled) && !holding("")) {
    const number = rows.querySelectorAll(".mapping").length;
    const row = document.getElementById("new-row").innerHTML.replaceAll("__prefix__", number);
    rows.insertAdjacentHTML("beforeend", row);
  }
  const row = holding(crawled) ?? holding("");
  row.querySelector("textarea").value = crawled;
  row.querySelector("input").value ||= crawled.split(":").at(-1).replace(/[^a-z0-9]+/g, "_");
  row.querySelector("input").focus();
});

// A suggestion that is picked, or typed and left, becomes a line of its text box.
for (const box of document.querySelectorAll("[data-adds-to]")) {
  const lines = document.getElementById(box.dataset.addsTo);
  const add = () => {
    const all = [...lines.value.split("\n"), box.value].map((line) => line.trim()).filter(Boolean);
    lines.value = [...new Set(all)].join("\n");
    lines.scrollTop = lines.scrollHeight;
    box.value = "";
  };
  box.addEventListener("change", add);
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    add();
  });
}
