"""Starting the browser to see that it works."""

import asyncio

from jobs.browser.messages import PageRequest
from jobs.browser.pool import in_a_tab
from jobs.browser.tab import Tab


def version(setting: str) -> str:
    """Opens an empty tab, and returns the browser's version. Raises BrowserError."""
    return asyncio.run(in_a_tab(setting, object(), _version, _no_answer))


async def _version(tab: Tab) -> str:
    browser = tab.page.context.browser
    assert browser
    return browser.version


async def _no_answer(_: PageRequest) -> None:
    return None
