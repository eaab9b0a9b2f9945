import json
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.template.defaultfilters import pluralize

from jobs.engine.people import readers
from jobs.engine.search.answers import Order, Question
from jobs.engine.search.plain_answers import plain_answer
from jobs.engine.search.searching import search
from jobs.management.names import WRONG_CALL, source_named
from jobs.policy.access.identities import ADMINISTRATOR
from jobs.policy.addresses.readable import readable
from jobs.policy.common.text import one_line
from jobs.policy.search.query import QueryError, parse_query
from jobs.store import db_clock
from jobs.store.search.ranking import MOST_HITS
from jobs.store.visibility import Visibility


class Command(BaseCommand):
    help = (
        "Print what the built-in search finds. A word such as -draft leaves documents out, "
        "so options need their two hyphens. "
        "A phrase keeps its quotes only inside others, as in '\"annual leave\"'."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("words", metavar="WORDS", nargs="+")
        parser.add_argument(
            "--source", metavar="NAME", action="append", help="only in this content source"
        )
        parser.add_argument(
            "--as",
            metavar="NAME",
            help="find what they may: a person, a directory account or unix:ACCOUNT",
        )
        parser.add_argument("--limit", metavar="N", type=int, default=10, help="10 by default")
        parser.add_argument("--sort", choices=[order.value for order in Order], default="relevance")
        parser.add_argument(
            "--strict",
            action="store_true",
            help="only the hits with every word, with nothing corrected or promoted",
        )
        parser.add_argument("--json", action="store_true", help="print the answer as the API does")

    def run_from_argv(self, argv: list[str]) -> None:
        """argparse would read -draft as options, and refuse the words that follow an option."""
        options: list[str] = []
        words: list[str] = []
        parser = self.create_parser(*argv[:2])
        valued = [action.option_strings for action in parser._actions if action.nargs != 0]
        given = iter(argv[2:])
        for argument in given:
            if argument == "--":
                words += given
            elif any(argument in names for names in valued) and argument.startswith("--"):
                options.append(f"{argument}={next(given, '')}")
            elif argument.startswith("--") or argv[2:] == ["-h"]:
                options.append(argument)
            else:
                words.append(argument)
        super().run_from_argv([*argv[:2], *options, *(["--", *words] if words else [])])

    def handle(self, *args: Any, **options: Any) -> None:
        if not 1 <= options["limit"] <= MOST_HITS:
            raise CommandError(f"--limit takes 1 to {MOST_HITS}.", returncode=WRONG_CALL)
        question = Question(
            one_line(" ".join(options["words"])),
            [source_named(name).pk for name in options["source"] or []] or None,
            order=Order(options["sort"]),
            most=options["limit"],
            needs_every_word=options["strict"],
        )
        try:
            parse_query(question.text)  # it says why an empty query cannot run
            name = options["as"]
            reader = (
                ADMINISTRATOR if name is None else readers.named(one_line(name), db_clock.now())
            )
            found = plain_answer(search(Visibility(reader), question, is_counted=False))
        except (QueryError, readers.UnknownName) as error:
            raise CommandError(str(error), returncode=WRONG_CALL) from None
        if options["json"]:
            self.stdout.write(json.dumps(found | {"doubt": reader.doubt}, ensure_ascii=False))
            return
        if reader.doubt:
            self.stderr.write(f"Restricted documents are left out for now. {reader.doubt}")
        self._print(found)

    def _print(self, found: dict[str, Any]) -> None:
        if found["note"]:
            self.stderr.write(found["note"])
        if found["corrected"]:
            self.stdout.write(f"Showing results for: {found['corrected']}\n\n")
        for result in found["promoted"]:
            self._entry(
                f"Promoted: {result['title']}", readable(result["url"]), result["description"]
            )
        for number, hit in enumerate(found["items"], 1):
            others = hit["other_places"]
            self._entry(
                f"{number}. {hit['title']}",
                readable(hit["link"]),
                " · ".join(
                    filter(
                        None, [hit["source"], hit["page"] and f"page {hit['page']}", hit["section"]]
                    )
                ),
                hit["snippet"],
                f"Lacks: {', '.join(hit['missing'])}" if hit["missing"] else "",
                f"Also in {others:,} other place{pluralize(others)}" if others else "",
            )
        total, lesser = found["total"], found["total"] - found["complete"]
        counted = f"More than {MOST_HITS:,}" if total > MOST_HITS else f"{total:,}"
        whole = f", of which {found['complete']:,} with every word" if lesser else ""
        self.stdout.write(f"{counted} document{pluralize(total)}{whole}.")

    def _entry(self, heading: str, *lines: str) -> None:
        indented = (f"   {one_line(line)}" for line in lines if line)
        self.stdout.write("\n".join([one_line(heading), *indented]) + "\n\n")
