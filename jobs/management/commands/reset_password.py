import getpass
import sys
from argparse import ArgumentParser
from typing import Any

from axes.utils import reset
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError

from jobs.config import history
from jobs.engine.people import company_accounts
from jobs.management.names import WRONG_CALL, some_of
from jobs.policy.common.text import one_line


class Command(BaseCommand):
    help = (
        "Set a person's password, which is asked for or read from standard input. It signs them "
        "out everywhere, and lifts a lock after failed logins."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="USERNAME")

    def handle(self, *args: Any, **options: Any) -> None:
        if (
            user := User.objects.filter(username=(name := one_line(options["name"]))).first()
        ) is None:
            known = some_of(User.objects.order_by("username").values_list("username", flat=True))
            told = f"There is nobody named “{name}” (known: {known or 'nobody yet'})."
            raise CommandError(told, returncode=WRONG_CALL)
        if company_accounts.account_of(user):
            told = f"{user} is a company account, and has no password here."
            raise CommandError(told, returncode=WRONG_CALL)
        try:
            validate_password(password := _password(), user)
        except ValidationError as error:
            raise CommandError(" ".join(error.messages), returncode=WRONG_CALL) from None
        user.set_password(password)
        user.is_active = True
        user.save()
        reset(username=user.username)
        history.note(history.shell("reset-password"), user, "Set a new password")
        self.stdout.write(f"{user} can now sign in with the new password.")


def _password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    if (password := getpass.getpass("New password: ")) != getpass.getpass("Once more: "):
        raise ValidationError("The two differ.")
    return password
