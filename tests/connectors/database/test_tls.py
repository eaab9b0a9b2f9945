"""Servers that take only encrypted connections, with a certificate of a private CA."""

import os

import psycopg
import pytest
import trustme

from jobs.connectors.database.connector import DatabaseConnector
from tests.cluster.services import Postgres
from tests.connectors.contract import Source
from tests.connectors.database.conftest import ON_A_SERVER
from tests.connectors.database.tables import InMariaDb, InPostgres
from tests.connectors.servers import MariaDb

pytestmark = [*ON_A_SERVER, pytest.mark.django_db]

OURS, ANOTHER = trustme.CA(), trustme.CA()
ROWS = {"a.txt": "A kettle."}


def give_certificate(server):
    OURS.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        file := server.folder / "server.pem"
    )
    file.chmod(0o600)
    os.chown(file, server.folder.stat().st_uid, -1)
    return file


class PostgresWithTls(Postgres):
    def command(self):
        command, file = super().command(), give_certificate(self)
        (self.folder / "data/pg_hba.conf").write_text("hostssl all all all trust\n")
        return [*command, "--ssl=on", f"--ssl_cert_file={file}", f"--ssl_key_file={file}"]


class MariaDbWithTls(MariaDb):
    def command(self):
        file = give_certificate(self)
        secure = [f"--ssl-cert={file}", f"--ssl-key={file}", "--require-secure-transport"]
        return [*super().command(), *secure]


@pytest.fixture(scope="module", params=[PostgresWithTls, MariaDbWithTls])
def server(request, open_folder):
    name = request.param.__name__
    with request.param(open_folder / name, open_folder / f"{name}.log") as server:
        if isinstance(server, Postgres):
            with psycopg.connect(server.url, autocommit=True) as database:
                database.execute("CREATE ROLE reader LOGIN")
        yield server


@pytest.mark.parametrize(
    ("host", "mode", "authority", "is_read"),
    [
        ("127.0.0.1", "", None, True),
        ("127.0.0.1", "require", None, True),
        ("127.0.0.1", "", OURS, True),
        ("127.0.0.1", "verify-full", None, False),
        ("127.0.0.1", "", ANOTHER, False),
        ("127.0.0.1", "require", ANOTHER, False),
        ("localhost", "", OURS, False),
    ],
    ids=[
        "default",
        "require",
        "our CA",
        "unknown CA",
        "wrong CA",
        "require, wrong CA",
        "wrong name",
    ],
)
def test_the_certificate_is_checked_as_asked(server, host, mode, authority, is_read):
    place = (InPostgres if isinstance(server, Postgres) else InMariaDb)(server)
    place.put("a.txt", ROWS["a.txt"])
    url = place.url.replace("127.0.0.1", host) + (f"?sslmode={mode}" if mode else "")
    pem = authority.cert_pem.bytes().decode() if authority else ""
    place.settings |= {"url": url, "ca_certificate": pem}
    place.start = DatabaseConnector.start_for(place.settings)
    crawl = Source(place, {}).crawl()
    assert crawl.added == is_read
    assert is_read or "certificate" in crawl.diagnosis[0].lower()
