"""The default database's backend, on a file of its own."""

import fcntl
import threading

import pytest
from django.db.utils import ConnectionHandler

from crawladmin.sqlite import base, lock
from crawladmin.sqlite.lock import FairLock
from tests.installation import eventually


@pytest.fixture
def connect(tmp_path, django_db_blocker):
    opened = []

    def connect():
        config = {"ENGINE": "crawladmin.sqlite", "NAME": str(tmp_path / "db")}
        opened.append(ConnectionHandler({"default": config})["default"])
        return opened[-1]

    with django_db_blocker.unblock():
        yield connect
        for connection in opened:
            connection.close()


def write(connection, size):
    connection.set_autocommit(False, force_begin_transaction_with_broken_autocommit=True)
    connection.cursor().execute("INSERT INTO t VALUES (zeroblob(%s))", [size])
    connection.commit()
    connection.set_autocommit(True)


def test_a_long_log_is_truncated_once_its_reader_has_gone(connect, tmp_path, monkeypatch):
    monkeypatch.setattr(base, "WAL_BYTES", 100_000)
    monkeypatch.setattr(base, "REST_SECONDS", 0)
    writer, reader = connect(), connect()
    writer.cursor().execute("CREATE TABLE t (x)")
    for _ in range(3):
        write(writer, 1)
    rows = reader.cursor().execute("SELECT * FROM t")
    rows.fetchone()
    write(writer, 200_000)
    assert (tmp_path / "db-wal").stat().st_size > 200_000
    rows.fetchall()
    write(writer, 1)
    assert (tmp_path / "db-wal").stat().st_size == 0


def test_a_holder_cannot_overtake_a_waiter(tmp_path):
    holder, waiter, watcher = (FairLock(str(tmp_path / "db")) for _ in range(3))
    order = []

    def wait():
        waiter.acquire()
        order.append("waiter")
        waiter.release()

    def someone_waits():
        try:
            fcntl.flock(watcher._gate, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        fcntl.flock(watcher._gate, fcntl.LOCK_UN)
        return False

    holder.acquire()
    threading.Thread(target=wait).start()
    eventually(someone_waits)
    holder.release()
    holder.acquire()
    assert order == ["waiter"]
    for one in (holder, waiter, watcher):
        one.close()


def test_a_form_s_writes_all_go_before_the_workers_that_wait(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "HEAD_START_SECONDS", 600)
    path, order = str(tmp_path / "db"), []
    web, *workers = (lock.WriterLock(path) for _ in range(3))
    web.skips_the_line = True

    def write(writer):
        writer.acquire()
        order.append(writer)
        writer.release()

    threads = [threading.Thread(target=write, args=[worker]) for worker in workers]
    with lock.head_start(path):
        for thread in threads:
            thread.start()
        eventually(lambda: any(worker._line.held for worker in workers))
        write(web)
        write(web)
    for thread in threads:
        thread.join()
    assert (order[:2], set(order[2:])) == ([web, web], set(workers))
    for writer in (web, *workers):
        writer.close()


@pytest.mark.parametrize("seconds", [0.01, 10**6])
def test_a_form_that_never_ends_stops_no_worker(tmp_path, monkeypatch, seconds):
    """The long notice is one from before the machine was started again."""
    worker = lock.WriterLock(path := str(tmp_path / "db"))
    monkeypatch.setattr(lock, "HEAD_START_SECONDS", seconds)
    with lock.head_start(path):
        monkeypatch.undo()
        worker.acquire()
        assert worker.held
    worker.close()
