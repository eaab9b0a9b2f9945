import contextlib

import pytest

from tests.company.lying_provider import LyingProvider


@pytest.fixture
def provider(db):
    with contextlib.closing(LyingProvider()) as running:
        running.use(viewer_groups=["Staff"], administrator_groups=["admins"])
        yield running
