from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db.models import Q

from crawladmin import backups
from jobs.config import history
from jobs.engine.delivery.dispatcher import Dispatch
from jobs.management.names import WRONG_CALL
from jobs.models.output import BUILT_IN
from jobs.policy.common.job_states import NotNow


class Command(BaseCommand):
    help = (
        "Put a backup in place, while crawladmin is stopped. It may be of an earlier version, and "
        "of the other kind of database: with DATABASE_URL set, this moves to PostgreSQL."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)
        parser.add_argument("--replace", action="store_true", help="overwrite what is stored here")
        parser.add_argument("--without-secrets", action="store_true", help="if its key is lost")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            restored = backups.restore(file, options["replace"], options["without_secrets"])
        except (OSError, NotNow) as error:
            cause = f"{file}: {error.strerror}." if isinstance(error, OSError) else error
            raise CommandError(f"Nothing was restored. {cause}", returncode=WRONG_CALL) from None
        history.note_command("restore", "Restore a backup")
        with Dispatch() as dispatch:
            while True:
                dispatch.take_on(Q(kind=BUILT_IN, failures=0))
                if not dispatch.step(0):
                    break
        self.stdout.write(f"Restored. Content sources: {restored.sources:,}.")
        for output in restored.unaudited:
            self.stdout.write(
                f"{output} cannot be audited, and may keep what was sent after the backup."
            )
        if restored.unread_secrets:
            self.stdout.write(
                "The credentials of logins, outputs and channels must be given again."
            )
