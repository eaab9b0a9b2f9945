import json
import signal
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.core.management.base import BaseCommand

from jobs.connectors import guarded
from jobs.management.names import source_named
from jobs.models import Job
from jobs.policy.common.job_states import JobState
from jobs.policy.content.markdown import markdown
from jobs.policy.content.structure import sections
from jobs.store import documents, keyset

CHUNK = 200


class Command(BaseCommand):
    help = (
        "Print all indexed documents, restricted ones too, as JSON Lines: url, title, text, "
        "markdown, sections, properties, source, access."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", nargs="?", help="one content source; all if left out")

    def run_from_argv(self, argv: list[str]) -> None:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `export | head` need not read the rest
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        super().run_from_argv(argv)

    def handle(self, *args: Any, name: str | None, **options: Any) -> None:
        jobs = Job.objects.exclude(state=JobState.DELETING).select_related("source")
        if name is not None:
            jobs = jobs.filter(source=source_named(name))
        for job in jobs.order_by("id"):
            for document in _indexed(job):
                self.stdout.write(json.dumps(document, ensure_ascii=False))


def _indexed(job: Job) -> Iterator[dict[str, Any]]:
    connector, audience = job.source.connector, job.source.audience_in_force
    indexed = documents.of_job(job.pk).filter(indexed=True)
    stored = (f"content__{name}" for name in ("url", "title", "text", "structure", "properties"))
    columns = ("id", "address", "rule_id", *stored)
    for rows in keyset.value_chunks(indexed, columns, CHUNK):
        for _, address, rule_id, url, title, text, structure, properties in rows:
            yield {
                "url": url or guarded.display_address(connector, address),
                "title": title,
                "text": text,
                "markdown": markdown(text, structure),
                "sections": sections(text, structure),
                "properties": properties,
                "source": job.source.name,
                "access": audience.access_key(rule_id),
            }
