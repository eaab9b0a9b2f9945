import pytest

from tests.connectors.smb.shares import SharePlace


@pytest.fixture
def place(domain, db):
    yield SharePlace(domain)
    if not domain.is_running:
        domain.start()
