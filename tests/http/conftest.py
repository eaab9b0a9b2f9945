import contextlib
import time

import pytest

from tests import servers
from tests.http.protected import crawler_at
from tests.site import fan


@pytest.fixture
def later(monkeypatch):
    """Puts the time forward for cookies and logins."""
    real = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: real() + seconds)


@pytest.fixture
def nginx(db, tmp_path):
    """Starts nginx on a small site, and gives a source for it."""
    if not servers.nginx_program():
        pytest.skip("nginx is not installed.")
    (tmp_path / "site").mkdir()
    for path, page in fan(5).items():
        (tmp_path / "site" / (path[1:] or "index.html")).write_text(page.body)
    (tmp_path / "users").write_text("ada:{PLAIN}sécret\n")
    with contextlib.ExitStack() as stack:
        yield lambda directives: crawler_at(
            stack.enter_context(servers.nginx(tmp_path, directives))
        )
