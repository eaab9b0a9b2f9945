from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from jobs.config import history
from jobs.engine.lifecycle import control, reindex
from jobs.management.names import source_named
from jobs.policy.common.text import every
from jobs.store import db_clock


class Command(BaseCommand):
    help = (
        "Reindex all documents of a content source: its next crawl is full, downloads everything "
        "and starts each change history anew. Search keeps its documents meanwhile."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")

    def handle(self, *args: Any, **options: Any) -> None:
        job = source_named(options["name"]).job
        reindex.reindex(job.pk, db_clock.now())
        history.note(history.shell("reindex"), job.source, "Reindex all documents")
        if control.is_replaced_by_edits(job.state, job.crawl):
            then = "Its unfinished crawl starts over as a full one."
        else:
            then = "Its next crawl is full, whether a schedule, the console or `crawl` starts it."
        self.stdout.write(f"This reindexes {every(job.indexed, 'document')} of {job}. {then}")
