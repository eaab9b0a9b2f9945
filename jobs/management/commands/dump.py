import sys
from typing import Any

from django.core.management.base import BaseCommand

from jobs.config import installation, yaml_file


class Command(BaseCommand):
    help = "Print the configuration as YAML, for `apply`. Each secret is written as ${NAME}."
    requires_system_checks = []

    def run_from_argv(self, argv: list[str]) -> None:
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        super().run_from_argv(argv)

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(yaml_file.written(installation.dump()), ending="")
