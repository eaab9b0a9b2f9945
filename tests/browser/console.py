"""What the browser's tests share: a session, the keyboard, and axe."""

import contextlib
import sqlite3

from axe_playwright_python.base import AXE_SCRIPT
from django.conf import settings
from django.contrib.auth.models import User
from django.test import Client
from playwright.sync_api import expect

_FAULTS = """async () => {
  for (const details of document.querySelectorAll("main details:not(.menu)")) details.open = true;
  const { violations } = await axe.run({ resultTypes: ["violations"] });
  const faults = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  const { scrollWidth, clientWidth } = document.documentElement;
  return [...faults.map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 200)}`),
          ...(scrollWidth > clientWidth ? [`it scrolls sideways to ${scrollWidth}`] : [])];
}"""


def copy(source, target):
    """Of a SQLite database. A live server's threads see only what is committed."""
    one, other = sqlite3.connect(source), sqlite3.connect(target)
    with contextlib.closing(one), contextlib.closing(other):
        one.backup(other)


def signed_in(name="administrator"):
    user = User.objects.get(username=name)
    (client := Client()).force_login(user, settings.AUTHENTICATION_BACKENDS[-1])
    return client


def sign_in(page, console, name="administrator"):
    cookie = signed_in(name).cookies[settings.SESSION_COOKIE_NAME]
    page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": console}])


def faults(page):
    """The serious ones, dark at a phone's width and then light at a desktop's."""
    page.evaluate(AXE_SCRIPT)
    found = []
    for scheme, width in (("dark", 390), ("light", 1280)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        found += [f"{scheme}, {fault}" for fault in page.evaluate(_FAULTS)]
    return found


def tab_to(page, control, *keys):
    """Reaches it with the Tab key alone, then types."""
    expect(control).to_be_visible()
    for _ in range(120):
        if control.evaluate("node => node === document.activeElement"):
            break
        page.keyboard.press("Tab")
    expect(control).to_be_focused(timeout=1000)
    for key in keys or ["Enter"]:
        (page.keyboard.press if key in ("Enter", "Space") else page.keyboard.type)(key)
