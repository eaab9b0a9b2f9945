"""One tab of the browser, with a form open in it."""

import re

from playwright.sync_api import expect

from tests.browser import forms

NOTICES = "#conflict, #failure, main .notice.trouble[role=status], .errornote, .errorlist li"
# Sends the next form twice at once, as a browser without our script does on a double click.
SEND_TWICE = """() => addEventListener("submit", ({target: form, submitter: button}) => {
  const body = new FormData(form, button);
  const headers = form.closest("dialog") ? {"HX-Request": "true", "HX-Target": "dialog"} : {};
  const action = button.getAttribute("formaction") || form.getAttribute("action") || location.href;
  fetch(action, {method: "POST", body, headers, redirect: "manual", keepalive: true});
}, {once: true})"""
VALUES = """form => [...form.elements]
  .filter(field => field.name && !["hidden", "submit", "password", "file"].includes(field.type))
  .filter(field => !field.name.endsWith("-kept"))
  .map(field => [field.name.replace(/-\\d+-/, "-"),
    /radio|checkbox/.test(field.type) ? field.checked : field.value])"""


class Tab:
    def __init__(self, page, form, address):
        self.page, self.form, self.address, self.sent = page, form, address, []
        page.set_default_timeout(20_000)
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("response", lambda r: r.request.method == "POST" and self.sent.append(r))
        page.goto(address)

    @property
    def button(self):
        name = self.form.button
        pattern = re.compile(f"^{re.escape(name)}{'$' if name == 'Save' else ''}")
        return self.page.get_by_role("button", name=pattern, disabled=False).first

    def open_dialog(self):
        self.page.mouse.move(0, 0)
        if self.form.dialog and not self.page.locator("dialog[open]").count():
            self.page.get_by_role("link", name=self.form.dialog).first.click()
            expect(self.button).to_be_visible()

    def fill(self, n):
        self.open_dialog()
        self.form.fill(self.page, n)

    def values(self):
        """As a person would compare them: rows that are left empty do not count."""
        found = self.page.evaluate_handle("b => b.form", self.button.element_handle())
        blank = (["form-type", "text"], ["rules-action", "exclude"], ["rules-match_case", False])
        return [pair for pair in found.evaluate(VALUES) if pair[1] != "" and pair not in blank]

    def stored(self):
        """What the form shows to someone who opens it now."""
        self.witness.page.goto(self.address)
        self.witness.open_dialog()
        return self.witness.values()

    def press(self, twice=False):
        """Then confirms, if it is asked what the change does."""
        self._press(self.button, twice)
        if self.form in forms.EDITORS and (asked := self.page.locator("[name=confirmed]")).count():
            self._press(asked.last, twice)
        assert all(response.status < 500 for response in self.sent)

    def _press(self, button, twice):
        page = self.page
        page.mouse.move(0, 0)
        button.scroll_into_view_if_needed()
        box = button.bounding_box()
        spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        shown = button.element_handle()
        if twice:
            page.evaluate(SEND_TWICE)
        if button.evaluate("button => !!button.closest('dialog')"):
            page.mouse.click(*spot, click_count=2 if twice else 1)
            page.wait_for_function(
                "b => !b.isConnected || document.getElementById('failure')", arg=shown
            )
        else:
            with page.expect_event("load"):
                page.mouse.click(*spot, click_count=2 if twice else 1)
        if twice and "/admin/" not in page.url:  # a slow double click, which meets the next page
            page.evaluate("addEventListener('click', () => window.wasClicked = true)")
            page.mouse.click(*spot)
            assert not page.evaluate("window.wasClicked")

    def has_a_notice(self):
        return self.page.locator(NOTICES).count() > 0

    def go_back(self):
        """To the form. A dialog leaves nothing to go back to."""
        if self.page.evaluate("history.length") > 2:
            self.page.go_back()
        if self.page.url.partition("#")[0] != self.address:
            self.page.goto(self.address)
