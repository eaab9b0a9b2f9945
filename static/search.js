"use strict";
// The search page works without this. It adds suggestions, as a combobox with a list.

const PAUSE_MILLISECONDS = 120;

function addSuggestions(form) {
  const box = form.elements.q;
  const list = document.getElementById("suggested");
  let typed = box.value;
  let active = -1;
  let timer, asking;

  function activate(index) {
    active = index;
    [...list.children].forEach((option, at) => option.setAttribute("aria-selected", at === index));
    if (index < 0) box.removeAttribute("aria-activedescendant");
    else box.setAttribute("aria-activedescendant", list.children[index].id);
  }

  function show(queries) {
    list.replaceChildren(...queries.map((query, index) => {
      const option = Object.assign(document.createElement("li"), { id: `suggestion-${index}`, textContent: query });
      option.setAttribute("role", "option");
      return option;
    }));
    list.hidden = !queries.length;
    box.setAttribute("aria-expanded", !list.hidden);
    document.getElementById("announced").textContent =
      list.hidden ? "" : `Suggestions: ${queries.length}. The arrow keys choose one.`;
    activate(-1);
  }

  function stopAsking() {
    clearTimeout(timer);
    asking?.abort();
  }

  function close() {
    stopAsking();
    show([]);
  }

  async function ask() {
    typed = box.value;
    if (!typed.trim()) return close();
    const parameters = new URLSearchParams(new FormData(form));
    const { signal } = (asking = new AbortController());
    try {
      const response = await fetch(`${box.dataset.suggestions}?${parameters}`, { signal, redirect: "error" });
      show(response.ok ? (await response.json()).items : []);
    } catch {
      if (!signal.aborted) show([]);
    }
  }

  box.setAttribute("role", "combobox");
  box.setAttribute("aria-autocomplete", "list");
  box.setAttribute("aria-controls", list.id);
  box.setAttribute("aria-expanded", "false");

  box.addEventListener("input", () => {
    typed = box.value;
    stopAsking();
    activate(-1);
    timer = setTimeout(ask, PAUSE_MILLISECONDS);
  });

  // The chosen suggestion stands in the box, so Enter simply sends the form.
  box.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (event.key === "Escape" && !list.hidden) {
      event.preventDefault();
      box.value = typed;
      close();
    } else if (step) {
      event.preventDefault();
      stopAsking();
      if (list.hidden) return void ask();
      const places = list.children.length + 1;
      activate(((active + 1 + step + places) % places) - 1);
      box.value = list.children[active]?.textContent ?? typed;
    }
  });
  box.addEventListener("blur", close);
  form.addEventListener("submit", close);

  // A press would take the focus from the box, and so close the list before the click.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", ({ target }) => {
    if (target === list) return;
    box.value = target.textContent;
    form.requestSubmit();
  });

  // Typing may have begun before this script arrived.
  if (document.activeElement === box && box.value !== box.defaultValue) ask();
}

const queryForm = document.getElementById("query");
if (queryForm) {
  addSuggestions(queryForm);
  // A field that is empty stays out of the address.
  queryForm.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  });
}
