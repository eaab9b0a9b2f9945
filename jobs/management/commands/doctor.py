import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import BaseCommand
from django.db import DatabaseError, connection

from crawladmin import preflight, wake_ups
from crawladmin.celery import app
from jobs.browser import program
from jobs.browser.messages import BrowserError
from jobs.connectors import kinds
from jobs.engine.core import workers
from jobs.engine.delivery import output_status
from jobs.engine.diagnostics import concerns
from jobs.engine.manage import outputs, sources
from jobs.engine.ocr import availability
from jobs.engine.system import restoring
from jobs.policy.common.text import one_line
from jobs.store import bulk, copying, db_clock, packed_links, scans

_LEAST_FREE_MB = 500

Findings = Iterator[tuple[bool | None, str]]
"""Whether each thing is well, and how it stands. With None, that is only a note."""
_LABELS = {True: "ok", None: "note", False: "PROBLEM"}


class Command(BaseCommand):
    help = (
        "Check the database, the broker, the workers, the jobs’ progress, the disk, OCR, the "
        "browser, the outputs and the built-in search. If that is damaged, it is filled again, and "
        "a full crawl is made due."
    )
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        checks = {"Database": _database, "Broker": _broker, "Disk": _disk}
        of_the_tables = {"Workers": _workers, "Jobs": _jobs, "Outputs": _outputs, "Search": _search}
        of_the_tables |= {"Links": _links, "OCR": _ocr, "Browser": _browser}
        troubled: set[object] = set()
        for name, check in (checks | of_the_tables).items():
            if name in of_the_tables and _database in troubled:
                break
            for is_well, told in check():
                self.stdout.write(f"{_LABELS[is_well]:<9}{name}: {one_line(told)}")
                troubled |= {check} if is_well is False else set()
        if troubled:
            sys.exit(1)


def _database() -> Findings:
    try:
        preflight.check(may_migrate=bulk.is_sqlite())
        if bulk.is_sqlite():
            damage = copying.damage()
            yield not damage, f"SQLite is damaged: {damage}" if damage else "SQLite is whole."
        else:
            ((encoding,),) = bulk.query("SHOW server_encoding")
            yield encoding == "UTF8", f"PostgreSQL answers, and stores text as {encoding}."
    except ImproperlyConfigured as error:
        yield False, str(error)
    except DatabaseError as error:
        yield False, preflight.unreachable(error)


def _broker() -> Findings:
    with app.connection_for_write() as broker:
        name = broker.transport_options.get("folder") or broker.as_uri()
        try:
            sizes = [wake_ups.waiting(broker, queue) for queue in workers.QUEUES]
        except Exception as error:
            yield False, f"{name} cannot be used: {error}"
        else:
            yield True, f"{name} answers. Messages waiting: {sum(sizes):,}."


def _disk() -> Findings:
    """An upgrade backs SQLite up first, so that needs its size once more."""
    file = Path(connection.settings_dict["NAME"]) if bulk.is_sqlite() else None
    needed = _LEAST_FREE_MB + (file.stat().st_size // 2**20 if file and file.exists() else 0)
    free = shutil.disk_usage(settings.HOME).free // 2**20
    yield free >= needed, f"{free:,} MB are free in {settings.HOME}, and {needed:,} MB should be."


def _workers() -> Findings:
    now = db_clock.now()
    if lack := workers.lack(now):
        yield False, f"{lack.title}. {lack.text}"
    else:
        yield True, ", ".join(f"{workers.serving(q, now)} for {q}" for q in workers.QUEUES) + "."
    if skew := workers.skew(now):
        yield False, f"A clock is wrong. {skew}"


def _jobs() -> Findings:
    if stalls := concerns.of_stalls(db_clock.now()):
        yield False, f"{stalls.title}. {stalls.text}"
    else:
        yield True, "None is stalled."
    for source in sources.living().exclude(kind__in=kinds()):
        yield False, f"{source}: the package of its kind, {source.kind}, is not installed."


def _ocr() -> Findings:
    """Tesseract is optional, so its lack is a problem only while scans wait for it."""
    waiting = scans.uses().filter(scans.KINDS["waiting"]).count()
    problem = availability.problem(db_clock.now())
    yield not (problem and waiting), f"{problem or 'Tesseract works.'} Scans waiting: {waiting:,}."


def _browser() -> Findings:
    """A browser is optional. One that is named or installed, and does not work, is a problem."""
    setting = settings.BROWSER
    if (place := program.find(setting)) is None:
        is_well = None if setting in ("", "none") else False
        yield is_well, f"{program.problem(setting)} Pages that need JavaScript cannot be read here."
    else:
        yield _started(place)
    if (elsewhere := workers.lack_of_browser(db_clock.now())) and elsewhere != program.problem(
        setting
    ):
        yield None, f"A fetching worker has none. {elsewhere}"


def _started(place: str) -> tuple[bool, str]:
    from jobs.browser import self_test  # it loads Playwright

    try:
        version = self_test.version(settings.BROWSER)
    except BrowserError as error:
        return False, str(error)
    if program.is_remote(place):  # its address may hold a token
        return True, f"The remote browser answers, and is of version {version}."
    sandbox = "on" if program.has_sandbox() else "off, since crawladmin runs as root"
    return True, f"{place} starts, and is of version {version}. Its sandbox is {sandbox}."


def _outputs() -> Findings:
    for row in output_status.statuses(list(outputs.living()), db_clock.now()):
        test = outputs.try_connection(row.output)
        told = f"{row.status.text}. Backlog: {row.backlog:,}." if test.works else test.verdict
        yield test.works and row.status.tone != "trouble", f"{row.output}: {told}"


def _links() -> Findings:
    if packed_links.mend_index():
        yield (
            False,
            "The index of links was damaged, and is rebuilt. Run a full crawl of each site.",
        )


def _search() -> Findings:
    for job in (damaged := restoring.mend_search(db_clock.now())):
        yield False, f"It is damaged for {job}. Its text is sent again, and a full crawl is due."
    if not damaged:
        yield True, "It holds what it has confirmed."
