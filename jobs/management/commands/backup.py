from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from crawladmin import backups
from jobs.management.names import WRONG_CALL


class Command(BaseCommand):
    help = "Write all that is stored into one file, as it stands at one moment. Crawls may go on."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)
        parser.add_argument(
            "--with-key", action="store_true", help="whoever has the file can read its credentials"
        )

    def handle(self, *args: Any, file: Path, with_key: bool, **options: Any) -> None:
        if file.resolve().parent == settings.HOME.resolve() or (
            file.exists() and not file.is_file()
        ):
            told = f"Give a file that is not directly in {settings.HOME}, and no folder or device."
            raise CommandError(told, returncode=WRONG_CALL)
        try:
            fingerprint = backups.back_up(file.absolute(), with_key)
        except OSError as error:
            raise CommandError(f"{file}: {error.strerror}.", returncode=WRONG_CALL) from None
        key = (
            "It holds the secret key, so guard it."
            if with_key
            else f"Its credentials need the secret key {fingerprint}: keep that elsewhere."
        )
        self.stdout.write(f"Wrote {file} ({file.stat().st_size / 2**20:,.1f} MB). {key}")
