"use strict";
// The form of a content source.

{
  const sourceForm = document.getElementById("source-form");
  const { addresses } = sourceForm.elements;
  const kind = () => document.getElementById("kind").dataset;

  // An address may pick another kind. Text that is of none goes back to the one chosen by hand.
  const where = document.getElementById("where");
  const radios = [...sourceForm.querySelectorAll("[name=kind]")];
  let chosen = radios.length ? kind().kind : "";
  let isJustChosen = false;
  where.addEventListener("change", ({ target }) => {
    if (target.name !== "kind") return;
    [chosen, isJustChosen] = [target.value, true];
    htmx.trigger(where, "kind-chosen");
  });
  addresses.addEventListener("input", () => { isJustChosen = false; });
  where.addEventListener("htmx:configRequest", ({ detail: { parameters } }) => {
    parameters.kind = chosen;
    if (isJustChosen) parameters["is-just-chosen"] = "1";
  });

  // The address box loses the focus when it is hidden, so that is noted beforehand.
  let wasTyping = false;
  where.addEventListener("htmx:beforeSwap", () => { wasTyping = document.activeElement === addresses; });
  where.addEventListener("htmx:afterSwap", () => {
    for (const radio of radios) radio.checked = radio.value === kind().kind;
    if (!kind().setting) return;
    const [first, ...others] = addresses.value.trim().split("\n");
    const field = sourceForm.elements[kind().setting];
    if (kind().schemes.split(" ").includes(first.split("://")[0].toLowerCase())) {
      [field.value, addresses.value] = [first.trim(), others.join("\n")];
    }
    if (!wasTyping) return;
    field.focus();
    field.setSelectionRange(field.value.length, field.value.length);
  });

  // The crawl setting follows the typed address until a person picks one.
  const suggested = sourceForm.elements.setting_is_suggested;
  if ("suggest" in sourceForm.dataset && !document.getElementById("original")) suggested.value = "1";
  sourceForm.addEventListener("click", ({ target }) => {
    if (target.name === "crawl_setting") suggested.value = "";
  });
  document.addEventListener("htmx:oobBeforeSwap", (event) => {
    if (event.detail.target.id === "setting" && !suggested.value) event.preventDefault();
  });

  // A kind's fields are set aside while the address is of another kind, and so keep their typing.
  const setAside = new Map();
  document.addEventListener("htmx:oobBeforeSwap", (event) => {
    const { target, fragment } = event.detail;
    if (!target.dataset.kind) return;
    // Each kind has its own default delay, which applies until a person types another.
    const { delay } = sourceForm.elements;
    if (delay.value === target.dataset.delay) delay.value = fragment.firstElementChild.dataset.delay;
    setAside.set(`${target.id} ${target.dataset.kind}`, target);
    const earlier = setAside.get(`${target.id} ${fragment.firstElementChild.dataset.kind}`);
    if (!earlier) return;
    event.preventDefault();
    if (earlier !== target) target.replaceWith(earlier);
  });

  sourceForm.elements.probe.addEventListener("keydown", (event) => {
    if (event.key === "Enter") event.preventDefault();
  });

  const rules = document.getElementById("rules");
  const moves = {
    add() {
      rules.append(document.getElementById("new-rule").content.cloneNode(true));
      return rules.lastElementChild.querySelector("input[type=text]");
    },
    up: (row) => row.previousElementSibling?.before(row),
    down: (row) => row.nextElementSibling?.after(row),
    remove(row) {
      row.remove();
      return sourceForm.querySelector("[data-rule=add]");
    },
  };
  function renumber() {
    [...rules.children].forEach((row, index) => {
      for (const field of row.querySelectorAll("[name]")) {
        field.name = field.name.replace(/^rules-[^-]+/, `rules-${index}`);
        field.id = `id_${field.name}`;
      }
    });
  }
  sourceForm.addEventListener("click", ({ target, detail: clicks }) => {
    if (!target.dataset.rule || clicks > 1) return;
    const focus = moves[target.dataset.rule](target.closest("li")) ?? target;
    renumber();
    focus.focus();
  });

  // A known application's rules and selectors are added to what is typed, and replace none of it.
  const patternOf = (row) => row.querySelector("input[type=text]").value.trim();
  const partsOf = (selector) => selector.split(",").map((part) => part.trim()).filter(Boolean);
  function take({ rules: offered, before, settings }) {
    for (const row of [...rules.children]) if (!patternOf(row)) row.remove();
    const next = [...rules.children].find((row) => patternOf(row) === before) ?? null;
    for (const [action, pattern] of offered) {
      if ([...rules.children].some((row) => patternOf(row) === pattern)) continue;
      moves.add().value = pattern;
      rules.lastElementChild.querySelector("select").value = action;
      rules.insertBefore(rules.lastElementChild, next);
    }
    renumber();
    for (const [name, value] of Object.entries(settings)) {
      const field = sourceForm.elements[name];
      if (name === "ignore_selector") {
        const more = partsOf(value).filter((part) => !partsOf(field.value).includes(part));
        field.value = [field.value.trim(), ...more].filter(Boolean).join(", ");
      } else if (field.type === "checkbox") field.checked = value;
      else field.value ||= value;
      field.closest("details").open = true;
    }
    document.getElementById("field-rules").open = true;
    sourceForm.dispatchEvent(new Event("change"));
  }
  sourceForm.addEventListener("click", ({ target }) => {
    if (!target.dataset.offer) return;
    take(JSON.parse(target.dataset.offer));
    const told = target.closest("[data-application]").querySelector("[role=status]");
    told.hidden = false;
    told.focus();
  });

  document.getElementById("trial")?.scrollIntoView();
  sourceForm.querySelector("[aria-invalid]")?.focus();
  if ("suggest" in sourceForm.dataset) {
    (kind().setting ? sourceForm.elements[kind().setting] : addresses).focus();
  }
}
