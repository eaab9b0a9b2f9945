"""A table of documents in each kind of database, as a `Place`."""

import sqlite3
import uuid
from contextlib import closing
from datetime import datetime, timedelta

import psycopg

from jobs.connectors.database.connector import DatabaseConnector
from tests.connectors.contract import Place

QUERY = "SELECT name AS id, name AS title, body AS text, changed AS changed_at FROM articles"
PASSWORD = "a-reader’s-password"


class Table(Place):
    """`run` takes SQL with ? for each parameter."""

    time_type, bytes_type = "TIMESTAMP", "BLOB"
    password = ""

    def __init__(self):
        self.downloads, self._time = [], datetime(2024, 1, 1)  # noqa: DTZ001
        self.select(QUERY)
        self.run(f"CREATE TABLE articles (name VARCHAR(200), body TEXT, changed {self.time_type})")

    def select(self, query):
        self.settings = {"url": self.url, "password": self.password, "query": query}
        self.start = DatabaseConnector.start_for(self.settings)
        return self

    def later(self):
        self._time += timedelta(seconds=1)
        return str(self._time)

    def put(self, path, text, changed=None):
        self.delete(path)
        self.run("INSERT INTO articles VALUES (?, ?, ?)", path, text, changed or self.later())

    def delete(self, path):
        self.run("DELETE FROM articles WHERE name = ?", path)

    def fill(self, count):
        """Adds the rows 0.txt, 1.txt and so on."""
        values = (f"('{n}.txt', 'Row {n}.', '{self.later()}')" for n in range(count))
        self.run(f"INSERT INTO articles VALUES {', '.join(values)}")


class InSqlite(Table):
    time_type = "TEXT"

    def __init__(self, folder):
        self.file = folder / "the shop.db"
        self.url = f"sqlite:///{self.file}"
        super().__init__()

    def run(self, sql, *values):
        with closing(sqlite3.connect(self.file, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = OFF")
            return database.execute(sql, values).fetchall()

    def go_down(self):
        self.file.rename(self.file.with_name("away"))

    def come_back(self):
        self.file.with_name("away").rename(self.file)


class OnAServer(Table):
    def go_down(self):
        self.server.kill()

    def come_back(self):
        self.server.start()

    def run(self, sql, *values):
        with self.connect() as database:
            cursor = database.cursor()
            cursor.execute(sql.replace("?", "%s"), values or None)
            return list(cursor.fetchall()) if cursor.description else None


class InPostgres(OnAServer):
    """The server wants the password of the role `reader`, which may write too."""

    time_type, bytes_type, password = "TIMESTAMPTZ", "BYTEA", PASSWORD

    def __init__(self, server):
        self.server, self.name = server, f"shop_{uuid.uuid4().hex[:8]}"
        with psycopg.connect(server.url, autocommit=True) as database:
            database.execute(f"CREATE DATABASE {self.name} OWNER reader")
        self.url = f"postgresql://reader@127.0.0.1:{server.port}/{self.name}"
        super().__init__()

    def connect(self):
        return psycopg.connect(self.url, password=PASSWORD, autocommit=True)


class InMariaDb(OnAServer):
    time_type = "DATETIME"

    def __init__(self, server):
        self.server, self.name = server, f"shop_{uuid.uuid4().hex[:8]}"
        with server.connect() as database:
            database.cursor().execute(f"CREATE DATABASE {self.name}")
        self.url = f"mariadb://{server.user}@127.0.0.1:{server.port}/{self.name}"
        self.password = server.password
        super().__init__()

    def connect(self):
        return self.server.connect(database=self.name)
