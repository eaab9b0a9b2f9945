"""Fills the built-in search with made-up files under many access rules, and times searches in it.

It runs inside an installation that has one folder source.
"""

import json
import random
import time
from statistics import median

from django.db import transaction

from benchmarks.trimming import READERS, RULES, WORDS
from jobs.engine.search.answers import Question, answer
from jobs.models import Job
from jobs.policy.access import identities, posix
from jobs.policy.access.identities import Reader
from jobs.policy.access.rules import OF_THE_DOCUMENT, AccessRule, rule_of
from jobs.policy.search.scoring import Fields
from jobs.store import access_rules, bulk
from jobs.store.search import fulltext
from jobs.store.trimming import UNTRIMMED
from jobs.store.visibility import Visibility

_GROUPS, _FILES_A_FOLDER, _AT_ONCE = 1000, 20, 20_000
_ENTRY = ["id", "key", "job_id", "document_id", "version", "rule_id", "address", "title", "filters"]


def _rule(number: int) -> AccessRule:
    rights = posix.Rights(owner=10_000 + number, group=1 + number % _GROUPS, mode=0o640)
    return rule_of([posix.access_list(rights, posix.READ, OF_THE_DOCUMENT)])


def fill(files: int) -> None:
    """The files of a folder share a rule, which is drawn at random."""
    job, rng, rules = Job.objects.get().pk, random.Random(1), [*map(_rule, range(RULES))]
    vocabulary, index = [f"w{number}" for number in range(50_000)], fulltext.index()
    of_folder = rng.choices(rules, k=files // _FILES_A_FOLDER + 1)
    with transaction.atomic():
        access_rules.save(rules)
    for first in range(1, files + 1, _AT_ONCE):
        entries, words = [], {}
        for pk in range(first, min(first + _AT_ONCE, files + 1)):
            title, folder = " ".join(rng.choices(vocabulary, k=3)), pk // _FILES_A_FOLDER
            text = [word for word, share in WORDS.items() if rng.random() < share]
            words[pk] = index.columns(
                Fields(title, (), "", (), " ".join(text + rng.choices(vocabulary, k=20)))
            )
            address = f"file:///srv/share/projects/folder-{folder}/minutes-{pk}.docx"
            filters = json.dumps({"title": title, "type": "docx", "size": pk})
            rule_id = of_folder[folder].id
            entries.append((pk, f"{pk:032x}", job, pk, 1, rule_id, address, title, filters))
        with transaction.atomic():
            bulk.load("jobs_searchentry", _ENTRY, entries)
            index.write(words)
    if not bulk.is_sqlite():
        bulk.query("VACUUM ANALYZE")


def timings(samples: int) -> dict[str, list[tuple[float, int]]]:
    """By word, the median seconds and the count of hits: untrimmed, then for each of READERS."""
    groups = (map(identities.gid, range(1, round(share * _GROUPS) + 1)) for share in READERS)
    readers = [UNTRIMMED.reader, *(Reader(frozenset(held)) for held in groups)]
    found = {}
    for word in WORDS:
        rounds = [[_search(reader, word) for reader in readers] for _ in range(samples)]
        found[word] = [
            (median(seconds for seconds, _ in runs), runs[0][1])
            for runs in zip(*rounds, strict=True)
        ]
    return found


def _search(reader: Reader, word: str) -> tuple[float, int]:
    started = time.perf_counter()
    total = answer(Visibility(reader), Question(word)).total
    return time.perf_counter() - started, total
