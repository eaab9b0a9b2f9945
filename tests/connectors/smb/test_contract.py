import pytest

from tests.connectors.contract import ConnectorContract

pytestmark = [pytest.mark.domain, pytest.mark.slow]


class TestShare(ConnectorContract):
    pass
