from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from jobs.config import history, moves
from jobs.config.moves import MovePlan
from jobs.config.values import Invalid, Problem
from jobs.engine.delivery.dispatcher import Dispatch
from jobs.engine.run import advance, foreground
from jobs.management.names import WRONG_CALL, source_named
from jobs.management.progress import ProgressBar
from jobs.models import Job
from jobs.policy.addresses.readable import readable
from jobs.policy.common.job_states import NotNow
from jobs.store import db_clock, deliveries

_STRETCH_SECONDS = 0.5
_INTERRUPTED = 130


class Command(BaseCommand):
    help = (
        "Take a content source from one address to another, with its start addresses, rules, "
        "documents and links. Nothing is fetched, and each document keeps its id in the outputs."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("old", metavar="OLD", help="the server or folder where it was")
        parser.add_argument("new", metavar="NEW", help="where it is now")
        parser.add_argument("--dry-run", action="store_true", help="only show what would change")
        parser.add_argument(
            "--send-credentials",
            action="store_true",
            help="confirm that the source's stored credentials go to the new origin",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        source, actor = source_named(options["name"]), history.shell("move")
        try:
            found = moves.plan(source, options["old"], options["new"], moves.SHELL)
            if not options["dry_run"]:
                with history.recording(actor, source):
                    sends = options["send_credentials"]
                    moves.carry_out(found, moves.SHELL, actor, sends, db_clock.now())
        except Invalid as error:
            told = "\n".join(["Nothing was moved.", *map(_in_words, error.problems)])
            raise CommandError(told, returncode=WRONG_CALL) from None
        except NotNow as error:
            raise CommandError(f"Nothing was moved. {error}") from None
        self._tell(found)
        if options["dry_run"]:
            self.stdout.write("This was a dry run, and nothing was changed.")
        else:
            self._finish(source.job)

    def _tell(self, found: MovePlan) -> None:
        move, counts, write = found.move, found.counts, self.stdout.write
        write(f"{found.source}: {readable(str(move.old))} → {readable(str(move.new))}")
        for key, old, new in found.differences:
            for sign, value in (("-", old), ("+", new)):
                if value:
                    write(f"  {sign} {key}: {value}")
        write(f"Addresses that move: {counts.addresses:,}, of which indexed: {counts.indexed:,}.")
        if counts.arrived:
            write(f"Known at the new place already, and merged with any twin: {counts.arrived:,}.")
        if counts.staying:
            write(f"Indexed documents that lie elsewhere, and stay: {counts.staying:,}.")
        if found.asks_for:
            write(f"With --send-credentials, the stored credentials go to {found.asks_for}.")
        for sentence in (*found.warnings, *found.notes):
            write(sentence)

    def _finish(self, job: Job) -> None:
        """Does the workers' part, since there may be none."""
        try:
            with ProgressBar(job.pk) as bar, Dispatch() as dispatch:
                while advance.advance(job.pk, _STRETCH_SECONDS):
                    bar.update()
                for _ in foreground.catching_up(job.pk, dispatch):
                    bar.update()
        except KeyboardInterrupt:
            told = "Interrupted. `crawladmin serve` or the source's next crawl finishes the move."
            raise CommandError(told, returncode=_INTERRUPTED) from None
        self.stdout.write("Moved. If a YAML file describes this source, update that too.")
        for output in job.outputs.all():
            if deliveries.is_behind(job.pk, [output]):
                self.stdout.write(f"The output “{output}” gets the new addresses once it is back.")


def _in_words(problem: Problem) -> str:
    path, message = problem
    if path == (moves.CONFIRMATION,):
        return f"{message} Add --send-credentials."
    return f"{str(path[0]).upper()}: {message}" if path else message
