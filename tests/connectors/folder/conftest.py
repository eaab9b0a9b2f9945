import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from jobs.connectors.folder import files
from tests.crawler import Crawler


@pytest.fixture
def source(db, root):
    def make(**options):
        crawler = Crawler(SimpleNamespace(origin=root.as_uri(), pages={}, requests=[]), **options)
        crawler.first = crawler.crawl() if not options.get("continuous") else crawler.start()
        return crawler

    return make


@pytest.fixture
def opened(monkeypatch):
    names, real = [], os.open

    def noting(path, flags, **options):
        if not flags & os.O_DIRECTORY:
            names.append(Path(os.fsdecode(path)).name)
        return real(path, flags, **options)

    monkeypatch.setattr(files, "os", SimpleNamespace(**vars(os) | {"open": noting}))
    return names
