"""kombu's transport for amqps://, made to check the name in the server's certificate."""

from typing import Any

from kombu.transport import pyamqp


class NameCheckingTransport(pyamqp.SSLTransport):
    """kombu fills `server_hostname` in only once, though a cluster's servers are tried in turn."""

    def establish_connection(self) -> Any:
        client = self.client
        name = client.hostname or "localhost"
        if "server_hostname" in client.ssl:
            client.ssl = client.ssl | {"server_hostname": name}
        try:
            return super().establish_connection()
        finally:
            client.hostname = name  # kombu has replaced "localhost" with an address
