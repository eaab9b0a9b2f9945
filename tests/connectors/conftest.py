from types import SimpleNamespace

import pytest

from jobs import connectors


@pytest.fixture
def install(monkeypatch):
    """Makes these connectors, given by name, the only ones from other packages."""

    def install(**kinds):
        entries = [SimpleNamespace(name=n, load=lambda k=k: k) for n, k in kinds.items()]
        monkeypatch.setattr(connectors, "entry_points", lambda group: entries)
        connectors.kinds.cache_clear()

    yield install
    connectors.kinds.cache_clear()
