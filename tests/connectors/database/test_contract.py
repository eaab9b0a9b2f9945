import pytest

from tests.connectors.contract import ConnectorContract

pytestmark = pytest.mark.slow


class TestDatabase(ConnectorContract):
    pass
