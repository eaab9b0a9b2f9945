"use strict";

// The arrow keys move through the map's folders, and open and close them.
document.addEventListener("keydown", (event) => {
  const folder = event.target.closest("#map .folder");
  if (!folder || event.altKey || event.ctrlKey || event.metaKey) return;
  const all = [...document.querySelectorAll("#map .folder")];
  const place = all.indexOf(folder);
  const state = folder.getAttribute("aria-expanded");
  const above = folder.closest("ul").closest("li")?.querySelector(".folder");
  const act = {
    ArrowDown: () => all[place + 1]?.focus(),
    ArrowUp: () => all[place - 1]?.focus(),
    ArrowRight: () => (state === "false" ? folder.click() : state && all[place + 1]?.focus()),
    ArrowLeft: () => (state === "true" ? folder.click() : above?.focus()),
    Home: () => all[0].focus(),
    End: () => all.at(-1).focus(),
  }[event.key];
  if (!act) return;
  event.preventDefault();
  act();
});

// Another page of a wide folder begins above the button that asked for it.
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  const button = detail.requestConfig.triggeringEvent?.submitter;
  if (detail.successful && button?.name === "page") button.closest("ul")?.querySelector(".folder")?.focus();
});
