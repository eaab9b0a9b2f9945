import math
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from jobs.config import history, installation
from jobs.config.yaml_file import File
from jobs.engine.manage import quotas
from jobs.management.names import WRONG_CALL
from jobs.models import Quota
from jobs.models.history import EditKind
from jobs.policy.common.decoding import UTF_8, decode
from jobs.policy.common.text import amount
from jobs.policy.imports.quota_list import ListError
from jobs.policy.politeness.quotas import Line
from jobs.store import db_clock


class Command(BaseCommand):
    help = (
        "Apply a YAML file of sources, outputs, quotas and host rules, all or nothing. What the "
        "file leaves out stays as it is. `dump` prints such a file."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="or - for standard input")
        parser.add_argument("--dry-run", action="store_true", help="only show what would change")

    def handle(self, *args: Any, **options: Any) -> None:
        name, is_dry = options["file"], options["dry_run"]
        try:
            data = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
            file = File(decode(data, UTF_8).text)
            applied = installation.apply(file, history.shell("apply"), is_dry, db_clock.now())
        except OSError as error:
            raise CommandError(f"{name}: {error.strerror}.", returncode=WRONG_CALL) from None
        except ListError as error:
            told = "\n".join(["Nothing was applied.", *error.args])
            raise CommandError(told, returncode=WRONG_CALL) from None
        for step in applied.steps:
            self._tell(step, is_dry)
        if file.quotas or not applied.steps:
            self._tell_of_quotas(file.quotas, applied.quotas, is_dry)
        if applied.steps and is_dry:
            self.stdout.write("This was a dry run, and nothing was changed.")

    def _tell(self, step: installation.AppliedChange, is_dry: bool) -> None:
        record = step.record
        self.stdout.write(f"{step.subject}: {record.edit or 'unchanged'}")
        for key, old, new in (
            record.differences if record.edit == EditKind.CHANGED or is_dry else ()
        ):
            for sign, value in (("-", old), ("+", new)):
                if value:
                    self.stdout.write(f"  {sign} {key}: {value}")
        for consequence in step.follows:
            self.stdout.write(f"  {consequence}")

    def _tell_of_quotas(
        self, lines: list[Line], changes: quotas.QuotaChanges, is_dry: bool
    ) -> None:
        matches = {}
        if not is_dry:
            quotas.count_matches(math.inf)
            matches = dict(Quota.objects.values_list("key", "matches"))
        states = {line.key: "added" for line in changes.added}
        states |= {new.key: f"changed from {old}" for old, new in changes.changed}
        for line in lines:
            told = f"{line}{' (disallowed)' if line.per_hour is None else ''}: "
            told += states.get(line.key, "unchanged")
            if (count := matches.get(line.key)) is not None:
                told += f"; matches {amount(count, 'known address', 'known addresses')}"
            self.stdout.write(told)
        self.stdout.write(f"Quotas{', in a dry run' if is_dry else ''}: {changes}.")
