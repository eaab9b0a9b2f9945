from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from jobs.config import history
from jobs.engine.people import accounts
from jobs.management.names import WRONG_CALL
from jobs.models import Token
from jobs.models.history import EditKind
from jobs.policy.common.text import one_line
from jobs.store import db_clock


class Command(BaseCommand):
    help = "Make a token for the API and /metrics, and print it. It cannot be shown again."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help="what it is for")
        parser.add_argument("--read-only", action="store_true", help="it can change nothing")
        parser.add_argument(
            "--search-as-others",
            action="store_true",
            help="it is read-only, and may name someone to search as: for a front end",
        )
        parser.add_argument("--revoke", action="store_true", help="end the tokens of that name")

    def handle(self, *args: Any, **options: Any) -> None:
        if not 0 < len(name := one_line(options["name"])) <= 100:
            raise CommandError("Give a name of 1 to 100 characters.", returncode=WRONG_CALL)
        actor, now = history.shell("token"), db_clock.now()
        if not options["revoke"]:
            token = Token(name=name, read_only=options["read_only"])
            token.searches_as_others = options["search_as_others"]
            self.stdout.write(accounts.issue(token, now))
            history.note(actor, token, EditKind.ADDED)
            return
        if not (tokens := list(Token.objects.filter(name=name, revoked_at=None))):
            raise CommandError(f"No valid token is named “{name}”.", returncode=WRONG_CALL)
        for token in tokens:
            accounts.revoke(token, now)
            history.note(actor, token, "Revoked")
        self.stdout.write(f"Revoked: {len(tokens)}.")
