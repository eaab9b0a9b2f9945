"""Finding what a command's arguments name."""

from django.core.management.base import CommandError

from jobs.engine.sources import living
from jobs.models import ContentSource

WRONG_CALL = 2


def find_source(name: str) -> ContentSource | None:
    name = name.strip().encode(errors="replace").decode()
    return living().filter(name=name).first() or living().filter(name__iexact=name).first()


def source_named(name: str, hint: str = "") -> ContentSource:
    if source := find_source(name):
        return source
    known = ", ".join(ContentSource.objects.values_list("name", flat=True)[:20]) or "none yet"
    raise CommandError(
        f"There is no content source named “{name}” (known: {known}).{hint}", returncode=WRONG_CALL
    )
