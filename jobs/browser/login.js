// Finding a login form, filling it in and sending it. It runs between clock.js and page.js.

const forLogins = (() => {
  const NAMES_A_USER = /user|login|mail|account|ident|benutzer|utilisateur|usuario/i;
  const SENDS = /(?:log|sign)[- ]?[io]n|submit|continue|next|enter|anmeld|weiter|connect|connexion|suivant|entrar|acce[ds]|inlogg/i;
  const OF_A_LOGIN = /(?:log|sign)[-_ ]?[io]n|auth|sso|anmeld|connexion/i;
  const STARTS = /^\W*(?:(?:log|sign)[- ]?[io]n|continue with|single sign|sso\b|anmelden|se connecter|iniciar sesión)/i;
  const DOES_SOMETHING_ELSE = /show|hide|reveal|toggle|visib|forgot|reset|cancel|back\b|clear|regist|sign[- ]?up|create|help|language|\bwith\b|vergessen|abbrech/i;
  const TEXT = "input:is([type=text i], [type=email i], [type=tel i], :not([type]))";
  const BUTTON = "button, input:is([type=submit i], [type=button i], [type=image i]), [role=button], a:is(:not([href]), [href='#'], [href^='javascript:'])";
  const SHORT = 600; // characters. A longer page that asks only for a name is no login.
  const AFTER_AN_INPUT = 5000; // timers fire for this many milliseconds

  // In the order of the page, with each shadow tree at the place of its host.
  function shownElements() {
    const rootOf = new Map(roots().map((root) => [root.host, root]));
    const within = (root) =>
      [...root.querySelectorAll("*")].flatMap((element) =>
        rootOf.has(element) ? [element, ...within(rootOf.get(element))] : [element],
      );
    return within(document).filter((element) => {
      if (!element.matches("input, button, a, [role=button]")) return false;
      const box = element.getBoundingClientRect();
      const isDecoy = element.ariaHidden === "true" || box.width < 2 || box.right < 0;
      return !isDecoy && element.checkVisibility({ visibilityProperty: true });
    });
  }

  const hostOf = (element) => element.getRootNode().host;
  const formOf = (element) => element && (element.form ?? element.closest("form") ?? formOf(hostOf(element)));
  const nameOf = (field) => field?.name || field?.id || "";
  const hints = (field) =>
    [field.name, field.id, field.type, field.autocomplete, field.placeholder, field.ariaLabel, field.labels?.[0]?.innerText].join(" ");
  const label = (button) =>
    (button.innerText || button.value || button.ariaLabel || button.title || hostOf(button)?.innerText || "").trim();

  function isShort() {
    const tops = roots().flatMap((root) => (root === document ? [root.body] : [...root.children]));
    return tops.filter((top) => top && !top.matches("style")).map((top) => top.innerText ?? "").join("").length < SHORT;
  }

  // A form with several password fields signs up, or changes a password.
  function fields(userField) {
    const shown = shownElements();
    const passwords = shown.filter((element) => element.matches("input[type=password i]"));
    const password = passwords.find((one) => passwords.every((other) => other === one || formOf(other) !== formOf(one)));
    const texts = (password ? shown.slice(0, shown.indexOf(password)) : shown).filter(
      (element) =>
        element.matches(TEXT) &&
        !element.matches("[readonly], :disabled") &&
        (password ? formOf(element) === formOf(password) : !passwords.length) &&
        !/search|newsletter|subscri|one-time-code/i.test(hints(element)),
    );
    // Without a password beside it, a field for a mail address may order a newsletter.
    const isLogin = OF_A_LOGIN.test(`${document.title} ${location.pathname} ${location.hash}`);
    if (!(password || isLogin || isShort() || texts.some((field) => /username/.test(field.autocomplete)))) return { shown };
    const isAlone = texts.length === 1 && isLogin;
    const user =
      texts.find((field) => userField && [field.name, field.id].includes(userField)) ??
      texts.findLast((field) => NAMES_A_USER.test(hints(field))) ??
      (password || isAlone ? texts.at(-1) : undefined);
    return { shown, user, password };
  }

  const starter = (shown) => shown.find((element) => element.matches(`${BUTTON}, a`) && STARTS.test(label(element)));
  const letTimersRun = () => (horizon = clock.elapsed + AFTER_AN_INPUT);

  // The values of a `ShownForm`.
  function loginForm(userField) {
    const { shown, user, password } = fields(userField);
    const asksForACode = shown.some((element) => element.autocomplete === "one-time-code");
    const names = `${nameOf(user)} ${nameOf(password)}`;
    return [location.href, names, !!user, !!password, isShort(), !!starter(shown), asksForACode];
  }

  // Frameworks watch the events, and ignore a value that was set through their own property.
  function typeInto(field, text) {
    const passing = { bubbles: true, composed: true };
    field.focus();
    Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(field, text);
    field.dispatchEvent(new InputEvent("input", { ...passing, inputType: "insertText" }));
    field.dispatchEvent(new KeyboardEvent("keyup", passing));
    field.dispatchEvent(new Event("change", passing));
    field.blur();
  }

  // `kind` is "user" or "password". Nothing is typed if the page has left `origin` meanwhile.
  function fillIn(userField, kind, text, origin) {
    const field = fields(userField)[kind];
    if (!field || location.origin !== origin) return false;
    typeInto(field, text);
    letTimersRun();
    return true;
  }

  // Presses the form's button, or the one that starts a login. False if there is none.
  function pressButton(userField) {
    const { shown, user, password } = fields(userField);
    const field = password ?? user;
    const buttons = shown
      .slice(shown.indexOf(field) + 1)
      .filter((element) => element.matches(BUTTON) && formOf(element) === formOf(field))
      .filter((button) => !DOES_SOMETHING_ELSE.test(label(button)) || /with.*password/i.test(label(button)));
    const submits = buttons.filter((button) => button.form && /submit|image/.test(button.type));
    const sends = (button) => SENDS.test(label(button));
    const button = field
      ? (submits.find(sends) ?? buttons.find(sends) ?? submits[0] ?? buttons.find(label))
      : starter(shown);
    button?.click();
    letTimersRun();
    return !!button;
  }

  function focusField(userField) {
    const { user, password } = fields(userField);
    (password ?? user)?.focus();
    letTimersRun();
    return !!(password ?? user);
  }

  function dropHiddenPasswords() {
    for (const field of everywhere("input[type=password i]")) if (!field.checkVisibility()) field.remove();
    return true;
  }

  const storage = () => [location.href, { ...localStorage }, { ...sessionStorage }];

  return { loginForm, fillIn, pressButton, focusField, dropHiddenPasswords, storage };
})();
