from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from crawladmin import backups
from jobs.management.names import WRONG_CALL
from jobs.models import ContentSource
from jobs.policy.common.job_states import NotNow


class Command(BaseCommand):
    help = "Write all that is stored into one file, as it stands at one moment. Crawls may go on."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)
        parser.add_argument(
            "--with-key", action="store_true", help="whoever has the file can read its credentials"
        )

    def handle(self, *args: Any, file: Path, with_key: bool, **options: Any) -> None:
        try:
            fingerprint = backups.back_up(file.absolute(), with_key)
        except OSError as error:
            raise CommandError(f"{file}: {error.strerror}.", returncode=WRONG_CALL) from None
        except NotNow as error:
            raise CommandError(str(error), returncode=WRONG_CALL) from None
        key = (
            "It holds the secret key, so guard it."
            if with_key
            else f"Its credentials need the secret key {fingerprint}: keep that elsewhere."
        )
        size, count = file.stat().st_size / 2**20, ContentSource.objects.count()
        self.stdout.write(f"Wrote {file}: {size:,.1f} MB, content sources: {count:,}. {key}")
