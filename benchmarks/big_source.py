"""Makes a crawled source many times its size. It runs inside an installation on SQLite.

Each copy of a page has the address of its original with a query, so nginx answers for it. It has
the start of the text, a log entry, a search entry, and its links to the start page and the tree.
"""

import math
import time
from typing import Any

from django.contrib.auth.models import User
from django.db import connection, models, transaction
from django.db.models import F

from jobs.engine.core.profiles import profile_of
from jobs.engine.overview import folder_counting
from jobs.engine.people import accounts
from jobs.engine.run import advance
from jobs.models import (
    Crawl,
    Delivery,
    Document,
    DocumentText,
    Job,
    Link,
    LogEntry,
    SearchEntry,
    Token,
)
from jobs.store import bulk, db_clock, folder_counts, packed_links
from jobs.store.search import fulltext, scores

_CHARACTERS = 300
_ADDRESS = "address || '?copy=' || n"


def multiply(times: int) -> str:
    """Returns a token for the API."""
    job, size = Job.objects.get(), Document.objects.count()
    connection.connection.create_function("key_of", 1, profile_of(job).scope.identity.key)

    def moved(column: str) -> str:
        return f"{column} + n * {size}"

    def copy(table: str, columns: dict[str, str], where: str) -> None:
        bulk.query(
            "WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies "
            f"WHERE n < {times - 1}) INSERT INTO {table} ({', '.join(columns)}) "
            f"SELECT {', '.join(columns.values())} FROM copies CROSS JOIN "
            f"(SELECT * FROM {table} WHERE {where} LIMIT -1)"
        )

    def copy_rows(model: type[models.Model], where: str = "TRUE", **changes: str) -> None:
        fields: Any = model._meta.concrete_fields
        same = {f'"{f.column}"': f'"{f.column}"' for f in fields if not f.generated}
        same.pop('"id"', None)
        copy(model._meta.db_table, same | {f'"{c}"': sql for c, sql in changes.items()}, where)

    document, key = moved("document_id"), "printf('%%s%%06d', substr(key, 7), n)"
    with transaction.atomic():
        texts = dict(DocumentText.objects.values_list("pk", "text"))
        bulk.update(DocumentText, ["text"], [(t[:_CHARACTERS], pk) for pk, t in texts.items()])
        new_key = f"key_of({_ADDRESS})"
        copy_rows(Document, id=moved("id"), address=_ADDRESS, key=new_key, is_start="FALSE")
        copy_rows(DocumentText, document_id=document)
        copy_rows(Link, "supports", parent_id=moved("parent_id"), child_id=moved("child_id"))
        packed_links.write({pk: [1] for pk in range(size + 1, size * times + 1)})
        copy_rows(LogEntry, address=_ADDRESS)
        copy_rows(Delivery, document_id=document, key=key)
        own = {"document_id": document, "address": _ADDRESS, "key": key, "file_key": "NULL"}
        copy_rows(SearchEntry, id=moved("id"), **own)
        index, originals = fulltext.index(), SearchEntry.objects.filter(id__lte=size)
        fields = scores.stored_fields(list(originals.values_list("pk", flat=True)))
        words = {pk: index.columns(0, one) for pk, one in fields.items()}
        for n in range(1, times):
            index.write({pk + n * size: columns for pk, columns in words.items()})
        Crawl.objects.update(added=F("added") * times, checked=F("checked") * times)
        Job.objects.update(known=size * times, indexed=size * times, census_due_at=db_clock.now())
    advance.take_census(job.pk, db_clock.now())
    folder_counting.count(job.pk, math.inf)
    return accounts.issue(Token(name="benchmark", user=User.objects.get()), db_clock.now())


def spread_over_folders() -> dict[str, float]:
    """Moves the copies into folders, and returns the seconds that counting them takes.

    A tenth get a folder each below /wide/. The others share a thousand, three levels below /deep/.
    """
    job = Job.objects.get()
    top = job.source.start_addresses.get().address.rstrip("/")
    bulk.query(
        "UPDATE jobs_document SET address = %s || CASE WHEN id %% 10 = 0 THEN '/wide/' || id "
        "ELSE printf('/deep/%%d/%%d/%%d', id / 10 %% 10, id / 100 %% 10, id / 1000 %% 10) END "
        "|| '/' || id WHERE NOT is_start",
        top,
    )
    folder_counts.unmark_all(job.pk, db_clock.now())
    seconds = {"all": _seconds_to_count(job)}
    Document.objects.filter(pk=job.known // 2).update(failed_crawls=1)
    Job.objects.update(census_due_at=db_clock.now())
    started = time.perf_counter()
    advance.take_census(job.pk, db_clock.now())
    seconds["census"] = time.perf_counter() - started
    return seconds | {"one": _seconds_to_count(job)}


def _seconds_to_count(job: Job) -> float:
    started = time.perf_counter()
    folder_counting.count(job.pk, math.inf)
    return time.perf_counter() - started
