"use strict";
// The ticks on the list of sources. A ticked source stays ticked when a poll takes its row away.
{
  const form = document.getElementById("ticked");
  const ticked = new Set();
  const boxes = () => [...document.querySelectorAll("#sources .tick")];
  const meansAll = () => Boolean(document.getElementById("tick-all")?.checked);

  function show() {
    const here = boxes();
    for (const box of here) box.checked = meansAll() || ticked.has(box.value);
    const elsewhere = [...ticked].filter((id) => !here.some((box) => box.value === id));
    document.getElementById("ticked-elsewhere").replaceChildren(...elsewhere.map((value) =>
      Object.assign(document.createElement("input"), { type: "hidden", name: "source", value })));
    const page = document.getElementById("tick-page");
    if (page) {
      page.checked = here.length > 0 && here.every((box) => box.checked);
      page.indeterminate = !page.checked && here.some((box) => box.checked);
    }
    const count = meansAll() ? Number(document.getElementById("matching").dataset.count) : ticked.size;
    const gone = elsewhere.length && !meansAll() ? `, ${elsewhere.length} no longer on this page` : "";
    const told = count ? `${count.toLocaleString("en")} ticked${gone}:` : "None ticked:";
    const counter = document.getElementById("tick-count");
    if (counter.textContent !== told) counter.textContent = told;
    for (const button of form.querySelectorAll("button")) button.disabled = !count;
  }

  function read() {
    for (const box of boxes()) ticked[box.checked ? "add" : "delete"](box.value);
    show();
  }

  if (form) {
    document.getElementById("live").addEventListener("change", ({ target }) => {
      if (target.id !== "tick-all" && meansAll()) document.getElementById("tick-all").checked = false;
      if (["tick-page", "tick-all"].includes(target.id)) {
        ticked.clear();
        for (const box of boxes()) box.checked = target.checked;
      }
      read();
    });
    document.addEventListener("htmx:afterSwap", show);
    addEventListener("pageshow", read); // after Back, the browser has put the ticks back
    if (location.hash.startsWith("#ticked=")) { // after Cancel
      const ids = location.hash.match(/\d+/g) ?? [];
      const hasAll = location.hash.endsWith("=all");
      for (const id of hasAll ? boxes().map((box) => box.value) : ids) ticked.add(id);
      const all = document.getElementById("tick-all");
      if (all) all.checked = hasAll;
      history.replaceState(history.state, "", location.pathname + location.search);
      show();
    }
  }
}
