import tempfile
from pathlib import Path
from urllib.parse import unquote

import psycopg
import pytest

from jobs.connectors.database import rows
from tests.cluster.services import Postgres
from tests.connectors.database.tables import PASSWORD, InMariaDb, InPostgres, InSqlite
from tests.connectors.servers import MariaDb

ON_A_SERVER = [pytest.mark.slow, pytest.mark.engines]
SERVERS = [pytest.param(name, marks=ON_A_SERVER) for name in ("postgresql", "mariadb")]


@pytest.fixture(scope="package")
def open_folder():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture(scope="package")
def postgres_server(open_folder):
    with Postgres(open_folder / "postgres", open_folder / "postgres.log") as server:
        rules = server.folder / "data/pg_hba.conf"
        rules.write_text(f"host all reader all scram-sha-256\n{rules.read_text()}")
        with psycopg.connect(server.url, autocommit=True) as database:
            database.execute(f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}'")
            database.execute("SELECT pg_reload_conf()")
        yield server


@pytest.fixture(scope="package")
def mariadb_server(open_folder):
    with MariaDb(open_folder / "mariadb", open_folder / "mariadb.log") as server:
        yield server


@pytest.fixture
def sqlite(tmp_path_factory):
    return InSqlite(tmp_path_factory.mktemp("shop"))


@pytest.fixture
def postgresql(postgres_server):
    return InPostgres(postgres_server)


@pytest.fixture
def mariadb(mariadb_server):
    return InMariaDb(mariadb_server)


@pytest.fixture(params=["sqlite", *SERVERS])
def place(request, monkeypatch):
    table, real = request.getfixturevalue(request.param), rows.download_of

    def noting(address, *others):
        table.downloads.append(unquote(address.removeprefix(table.start)))
        return real(address, *others)

    monkeypatch.setattr(rows, "download_of", noting)
    return table
