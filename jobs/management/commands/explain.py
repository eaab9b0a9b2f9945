from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from jobs.engine.access import access_steps
from jobs.engine.core import address_lookup
from jobs.engine.diagnostics import explain
from jobs.engine.diagnostics.explain_steps import REFUSED
from jobs.engine.people import readers
from jobs.management.names import WRONG_CALL, source_named
from jobs.policy.addresses.readable import readable
from jobs.policy.addresses.urls import AddressError
from jobs.policy.common.text import one_line
from jobs.store import db_clock


class Command(BaseCommand):
    help = "Tell why an address is in the index or is not, step by step. It makes no request."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("address", metavar="ADDRESS")
        parser.add_argument("--source", metavar="NAME", help="for this content source alone")
        parser.add_argument(
            "--as",
            metavar="NAME",
            help="tell why they find it or do not: a person, a directory account or unix:ACCOUNT",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        source_id = source_named(options["source"]).pk if options["source"] else None
        try:
            address = address_lookup.read_address(one_line(options["address"]), source_id)
            someone = None if options["as"] is None else _someone(one_line(options["as"]))
        except (AddressError, readers.UnknownName) as error:
            raise CommandError(str(error), returncode=WRONG_CALL) from None
        if not (explanations := explain.explain(address, source_id, db_clock.now())):
            self.stdout.write(f"It is not indexed. {explain.why_unknown(address)}")
        for found in access_steps.added_to(explanations, someone):
            self.stdout.write(one_line(readable(f"{found.job}: {found.summary}")))
            for name, verdict, text, setting, at, then, _, items in found.steps:
                text = f"{text} {then}" if then else text
                when = f" {at.astimezone():%Y-%m-%d %X}" if at else ""
                is_linked = setting and verdict == REFUSED
                where = f" See {settings.PUBLIC_ORIGIN}{setting}" if is_linked else ""
                self.stdout.write(
                    f"  {verdict:<8}" + one_line(f"{name}: {readable(text)}{when}{where}")
                )
                for item in items:
                    self.stdout.write(" " * 12 + one_line(readable(item)))
            if found.path[1:]:
                path = " > ".join(readable(hop.document.address) for hop in found.path)
                self.stdout.write(f"  Path: {path}")


def _someone(name: str) -> access_steps.Someone:
    return access_steps.Someone(name, readers.named(name, db_clock.now()))
