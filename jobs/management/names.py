"""Finding what a command's arguments name."""

from typing import Any

from django.core.management.base import CommandError
from django.db.models import QuerySet

from jobs.engine.manage.sources import living
from jobs.models import ContentSource

WRONG_CALL = 2
_MOST_NAMED = 20


def find_source(name: str) -> ContentSource | None:
    name = name.strip().encode(errors="replace").decode()
    return living().filter(name=name).first() or living().filter(name__iexact=name).first()


def some_of(names: QuerySet[Any, str]) -> str:
    more = names.count() - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def source_named(name: str, hint: str = "") -> ContentSource:
    if source := find_source(name):
        return source
    known = some_of(ContentSource.objects.values_list("name", flat=True))
    raise CommandError(
        f"There is no content source named “{name}” (known: {known or 'none yet'}).{hint}",
        returncode=WRONG_CALL,
    )
