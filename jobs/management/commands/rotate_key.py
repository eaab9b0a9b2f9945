import os
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from crawladmin import home, preflight
from jobs.config import history
from jobs.engine.system import restoring, secret_key
from jobs.management.names import WRONG_CALL
from jobs.policy.common.job_states import NotNow
from jobs.store import db_clock


class Command(BaseCommand):
    help = (
        "Encrypt the stored secrets with a new secret key, while crawladmin is stopped. It makes "
        "one, unless CRAWLADMIN_SECRET_KEY holds the new and CRAWLADMIN_OLD_SECRET_KEY the old."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--without-secrets", action="store_true", help="if the old key is lost")

    def handle(self, *args: Any, without_secrets: bool, **options: Any) -> None:
        new, wanted = settings.SECRET_KEY, secret_key.recorded()
        old = secret_key.among(known := [new, *home.old_secret_keys(settings.HOME)], wanted)
        try:
            restoring.require_rest(db_clock.now())
            if old is None and not without_secrets:
                raise NotNow(preflight.key_problem())
            if old == new and os.environ.get("CRAWLADMIN_SECRET_KEY"):
                raise NotNow(
                    "CRAWLADMIN_SECRET_KEY holds the key in use. Put a new one there, and this one "
                    "into CRAWLADMIN_OLD_SECRET_KEY."
                )
        except NotNow as error:
            raise CommandError(str(error), returncode=WRONG_CALL) from None
        if old == new:
            new = home.replace_secret_key(settings.HOME, wanted)
        unread = secret_key.reseal(known, new)
        history.note_command("rotate-key", "Rotate the secret key")
        self.stdout.write(
            f"The secret key is now {secret_key.fingerprint(new)}, and everyone has to sign in "
            "again. "
            f"Earlier backups still need {wanted}."
        )
        if unread:
            self.stdout.write(
                "The credentials of logins, outputs and channels must be given again."
            )
