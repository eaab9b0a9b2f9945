"use strict";
// What is typed for a new source survives Back and a reload. It is kept with the page's entry in
// the browser's history, so a form that is opened anew is empty. No secret is kept.
{
  const form = document.getElementById("source-form");
  const HOLDS_A_PASSWORD = /:\/\/[^/]*:.*@|(password|passwd|pwd)=/i;
  const isTicked = (field) => ["checkbox", "radio"].includes(field.type);
  const keyOf = (field) => (isTicked(field) ? `${field.name}=${field.value}` : field.name);
  const kind = () => document.getElementById("kind").dataset;

  function typedFields() {
    const leftOut = ["kind", ...kind().secrets.split(" ").flatMap((name) => [name, `${name}-kept`])];
    return [...form.querySelectorAll("input, textarea, select")].filter((field) =>
      field.name && !leftOut.includes(field.name) && !["hidden", "password", "file"].includes(field.type));
  }

  let timer;
  function keep() {
    clearTimeout(timer);
    const fields = typedFields().filter((field) => !HOLDS_A_PASSWORD.test(field.value));
    const draft = {
      values: Object.fromEntries(fields.map((field) => [keyOf(field), isTicked(field) ? field.checked : field.value])),
      rules: document.getElementById("rules").children.length,
      isSuggested: form.elements.setting_is_suggested.value,
    };
    history.replaceState({ draft }, "", `?${new URLSearchParams({ kind: kind().kind })}`);
  }

  function restore({ values, rules, isSuggested }) {
    const missing = rules - document.getElementById("rules").children.length;
    for (let added = 0; added < missing; added++) form.querySelector("[data-rule=add]").click();
    for (const field of typedFields()) {
      if (keyOf(field) in values) field[isTicked(field) ? "checked" : "value"] = values[keyOf(field)];
    }
    form.elements.setting_is_suggested.value = isSuggested;
    if (values["rules-0-pattern"]) document.getElementById("field-rules").open = true;
  }

  if ("suggest" in form.dataset && history.state?.draft) restore(history.state.draft);
  // Browsers limit how often the history may be written.
  for (const type of ["input", "htmx:afterSettle"]) {
    form.addEventListener(type, () => {
      clearTimeout(timer);
      timer = setTimeout(keep, 300);
    });
  }
  for (const type of ["change", "submit"]) form.addEventListener(type, keep);
}
