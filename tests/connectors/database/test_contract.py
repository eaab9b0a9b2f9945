from tests.connectors.contract import ConnectorContract


class TestDatabase(ConnectorContract):
    pass
