import contextlib
import json
import math
import re
import signal
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from jobs.config import history, start_addresses
from jobs.config.values import Invalid, under
from jobs.connectors import kind_for
from jobs.engine.delivery.dispatcher import Dispatch
from jobs.engine.lifecycle import control
from jobs.engine.manage import sources
from jobs.engine.run import foreground
from jobs.engine.run.foreground_ocr import ForegroundOcr
from jobs.engine.system import alerts, retention
from jobs.management import report, saved_options
from jobs.management.indexer import Indexer
from jobs.management.names import WRONG_CALL, find_source, source_named
from jobs.management.progress import ProgressBar
from jobs.models import ContentSource, Crawl, Job
from jobs.policy.addresses.readable import readable
from jobs.policy.common.job_states import JobState, NotNow
from jobs.store import db_clock

# With no server running, nobody else would.
_PRUNE_SECONDS = 10


class Command(BaseCommand):
    help = (
        "Crawl in the foreground. Addresses make a content source, or reuse the one with exactly "
        "those start addresses. An unfinished crawl is continued."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("targets", nargs="+", metavar="ADDRESS|FOLDER|NAME")
        saved_options.add_to(parser)
        once = parser.add_argument_group("for this run")
        once.add_argument("--full", action="store_true", help="download and send everything")
        once.add_argument("--allow-removals", action="store_true", help="skip the brake")
        once.add_argument("--ignore-windows", action="store_true", help="run outside them too")
        once.add_argument(
            "--time-limit", type=saved_options.seconds, metavar="SECONDS", help="then save and stop"
        )
        once.add_argument("--json", action="store_true", help="print the result as one object")

    def handle(self, *args: Any, **options: Any) -> None:
        began_at = db_clock.now()
        try:
            with transaction.atomic():
                source, addresses = _source(options["targets"], options)
                with history.recording(history.shell("crawl"), source):
                    remarks = saved_options.save(source, addresses, options)
                crawl = control.take_over(
                    source.job.pk, db_clock.now(), options["full"], options["allow_removals"]
                )
                if options["ignore_windows"]:
                    control.ignore_windows(source.job.pk, db_clock.now())
                history.note(history.shell("crawl"), source, _action(options))
        except Invalid as error:
            told = saved_options.explained(error, len(options["targets"]))
            raise CommandError(told, returncode=WRONG_CALL) from None
        except NotNow as error:
            raise CommandError(str(error), returncode=WRONG_CALL) from None
        notices = [*remarks, report.of_audience(crawl.job_id), report.of_windows(crawl.job_id)]
        for notice in filter(None, dict.fromkeys(notices)):
            self.stderr.write(notice, style_func=str)
        ocr = ForegroundOcr(crawl.job_id)
        crawl = _run(crawl, ocr, options["time_limit"])
        if not Job.objects.filter(crawls=crawl).exclude(state=JobState.DELETING).exists():
            raise CommandError(f"“{source.name}” was deleted during the crawl.")
        finished = crawl.ending in (Crawl.Ending.FINISHED, Crawl.Ending.UNREADABLE)
        if options["json"]:
            counts = {**crawl.counts, "rendered": crawl.rendered}
            self.stdout.write(json.dumps({"kind": crawl.kind, "finished": finished, **counts}))
        else:
            self.stdout.write(report.summary(source, crawl, finished))
        lines = report.of_removals(crawl.job_id, began_at) + report.warnings(crawl)
        for line in lines + report.of_scans(crawl.job_id, ocr):
            self.stderr.write(readable(line), style_func=str)
        alerts.review(db_clock.now(), has_server=False, is_last_look=True)
        alerts.send_notices()
        retention.prune(_PRUNE_SECONDS, db_clock.now())
        if crawl.unreadable or Job.objects.filter(crawls=crawl).exclude(paused_because="").exists():
            sys.exit(1)


def _action(options: dict[str, Any]) -> str:
    switches = ("full", "allow_removals", "ignore_windows")
    return " ".join(["Crawl", *(f"--{n.replace('_', '-')}" for n in switches if options[n])])


def _source(targets: list[str], options: dict[str, Any]) -> tuple[ContentSource, list[str]]:
    """A new one is not saved, and comes with its start addresses."""
    if len(targets) == 1:
        if source := find_source(targets[0]):
            return source, []
        if not re.search(r"[.:/]|^\s*localhost\s*$", targets[0], re.IGNORECASE):
            hint = " To crawl a server of that name, put http:// before it; for a folder, ./"
            source_named(targets[0], hint)
    typed = [str(Path(t).absolute()) if re.match(r"\.\.?(/|$)", t) else t for t in targets]
    if kind_for(typed[0]).address_setting:
        starts = saved_options.start_addresses_with(typed, options)
        return sources.starting_at(starts) or ContentSource(), typed
    with under("start_addresses"):
        addresses = start_addresses.read(typed)
    return sources.starting_at(addresses) or ContentSource(), addresses


def _run(crawl: Crawl, ocr: ForegroundOcr, time_limit: float | None) -> Crawl:
    """The first Ctrl-C stops the crawl and OCR. A second also stops waiting for the outputs."""
    deadline = math.inf if time_limit is None else time.monotonic() + time_limit
    interrupts = 0

    def interrupt(*_: object) -> None:
        nonlocal interrupts
        interrupts += 1

    before = {
        number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        with (
            ProgressBar(crawl.job_id) as bar,
            contextlib.closing(Indexer(crawl.job_id)) as indexer,
            Dispatch() as dispatch,
        ):
            run = foreground.ForegroundCrawl(crawl, dispatch)
            with contextlib.closing(ocr):
                with contextlib.closing(run.steps()) as steps:
                    for _ in steps:
                        indexer.start_if_behind()
                        ocr.tend()
                        bar.update()
                        if interrupts or time.monotonic() >= deadline:
                            run.pause()
                with contextlib.closing(ocr.steps(dispatch)) as steps:
                    for _ in steps:
                        bar.update()
                        if interrupts or time.monotonic() >= deadline:
                            break
            for _ in foreground.catching_up(crawl.job_id, dispatch):
                bar.update()
                if interrupts > 1:
                    break
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    return run.crawl
