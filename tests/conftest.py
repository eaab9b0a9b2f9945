import dataclasses
import gc
import io
import os
import subprocess
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.backends.signals import connection_created
from django.dispatch import receiver
from django.test import Client
from django.utils import timezone
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from jobs import connectors
from jobs.engine.search import query_log
from tests import migrated
from tests.crawler import Crawler
from tests.domain import Domain, can_run
from tests.furnished import furnish
from tests.installation import Installation
from tests.screen import Screen
from tests.site import Site

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "only_on(vendor): is left out on the other database")


def pytest_collection_modifyitems(config, items):
    def applies(item):
        return all(mark.args == (connection.vendor,) for mark in item.iter_markers("only_on"))

    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)


def pytest_collection_finish():
    """The collector would spend a tenth of the run on walking what has been imported."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def usual_allocator_in_other_processes():
    """The one that bin/test chooses is for pytest alone."""
    if "libjemalloc" in os.environ.get("LD_PRELOAD", ""):
        for name in ("LD_PRELOAD", "MALLOC_CONF", "PYTHONMALLOC"):
            os.environ.pop(name, None)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return failing_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return failing_in_ci((yield))


def failing_in_ci(report):
    """CI installs all that the tests need, so a skip or an expected failure there hides a fault."""
    if report.skipped and os.environ.get("SKIPS_FAIL"):
        reason = vars(report).pop("wasxfail", None)
        report.outcome = "failed"
        report.longrepr = (
            f"Nothing may skip in CI. {report.longrepr[2] if reason is None else reason}"
        )
    return report


@receiver(connection_created)
def expose_missing_order(connection, **_):
    """Rows that are not ordered mostly come as they were inserted, which hides faults."""
    if connection.vendor == "sqlite":
        connection.connection.execute("PRAGMA reverse_unordered_selects = ON")


@pytest.fixture(scope="session")
def django_db_keepdb(django_db_modify_db_settings):
    """On SQLite, Django is handed a database that needs no migrating."""
    if connection.vendor == "sqlite":
        migrated.copy_to(connection.settings_dict["TEST"]["NAME"])
    return connection.vendor == "sqlite"


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """Tests commit nothing, so PostgreSQL's autovacuum would record every table as empty.

    The planner then joins whole tables row by row, which makes a crawl thirty times as slow.
    """
    if connection.vendor == "postgresql":
        with django_db_blocker.unblock(), connection.cursor() as cursor:
            for table in connection.introspection.table_names():
                cursor.execute(f"ALTER TABLE {table} SET (autovacuum_enabled = false)")


@pytest.fixture(autouse=True)
def no_queries_of_earlier_tests():
    query_log.take_unsaved()


@pytest.fixture
def serve_site():
    """Starts sites, and closes them after the test."""
    sites = []

    def serve(pages=(), **options):
        sites.append(Site(pages, **options))
        return sites[-1]

    yield serve
    for site in sites:
        site.close()


@pytest.fixture
def crawler_of(db, serve_site):
    return lambda pages, **options: Crawler(serve_site(pages), **options)


@pytest.fixture
def crawled(crawler_of):
    """A source whose first crawl has finished."""

    def crawl(pages, **options):
        crawler = crawler_of(pages, **options)
        crawler.first = crawler.crawl()
        return crawler

    return crawl


@pytest.fixture
def furnished(db, settings, tmp_path):
    settings.HOME = tmp_path
    yield (crawler := furnish())
    crawler.site.close()


class Clock:
    """The engine's time, which runs as usual and can be put forward or stopped."""

    def __init__(self):
        self._real, self._ahead = timezone.now, timedelta()

    def now(self):
        return self._real() + self._ahead

    def skip(self, **length):
        self._ahead += timedelta(**length)

    def set(self, moment):
        self._ahead = moment - self._real()

    def stop(self):
        moment = self._real()
        self._real = lambda: moment


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(timezone, "now", clock.now)
    return clock


@pytest.fixture
def continuous(crawler_of, clock):
    """A continuous job that has read its site once. `after` lets time pass for it."""

    def start(pages, **options):
        crawler = crawler_of(pages, continuous=True, **options)

        def after(changes=(), **length):
            crawler.site.pages.update(changes)
            crawler.site.requests.clear()
            clock.skip(**length)
            for rest in (5, 5, 0):  # sweeps rest in between, and retries wait
                crawler.work()
                clock.skip(seconds=rest)
            return sorted(crawler.site.asked())

        crawler.after = after
        crawler.start()
        after()
        return crawler

    return start


@pytest.fixture
def limit(settings):
    def set_limits(**limits):
        settings.LIMITS = dataclasses.replace(settings.LIMITS, **limits)

    return set_limits


@pytest.fixture
def new_installation(tmp_path):
    """On SQLite, its home does not exist yet."""
    with Installation(tmp_path) as installation:
        yield installation


@pytest.fixture
def installation(new_installation):
    return new_installation.skip_migrating()


@pytest.fixture(scope="session")
def may_mount(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mount")
    if subprocess.run(["mount", "-t", "tmpfs", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("Mounting needs root, and in a container CAP_SYS_ADMIN.")
    subprocess.run(["umount", folder], check=True)


@pytest.fixture(scope="session")
def domain(may_mount):
    """For tests that are marked `domain` and `slow`."""
    if not can_run():
        pytest.skip("A Windows domain needs root, and the Samba packages that .ci/run names.")
    with Domain() as running:
        yield running


@pytest.fixture
def api(db):
    call_command("token", "tests", stdout=(token := io.StringIO()))
    client = Client(headers={"Authorization": f"Bearer {token.getvalue().strip()}"})

    def call(method, path, body=None, status=200, **headers):
        send = getattr(client, method.lower())
        call.response = send(
            f"/api/v1{path}", body, content_type="application/json", headers=headers
        )
        assert call.response.status_code == status, call.response.text
        return call.response.json() if call.response.content else None

    return call


@pytest.fixture
def visit(admin_client):
    """Gets a page or, with fields, posts them and follows the redirect."""

    def visit(path, /, **fields):
        send = admin_client.post if fields else admin_client.get
        return Screen(send(path, fields, follow=True) if fields else send(path))

    return visit


@pytest.fixture
def install(monkeypatch):
    """Makes these connectors, given by name, the only ones from other packages."""

    def install(**kinds):
        entries = [SimpleNamespace(name=n, load=lambda k=k: k) for n, k in kinds.items()]
        monkeypatch.setattr(connectors, "entry_points", lambda group: entries)
        connectors.kinds.cache_clear()

    yield install
    connectors.kinds.cache_clear()
