"""Fills the built-in search with made-up files under many access rules, and times searches in it.

It runs inside an installation, which for `fill` has one folder source.
"""

import json
import random
import time
from collections.abc import Mapping, Sequence
from statistics import median

from django.db import transaction

from benchmarks.made_up_files import WORDS, titles_and_texts
from benchmarks.trimming import READERS, RULES
from jobs.engine.search.answers import Question, answer
from jobs.models import DocumentText, Job
from jobs.policy.access import identities, posix
from jobs.policy.access.identities import Reader
from jobs.policy.access.rules import OF_THE_DOCUMENT, AccessRule, rule_of
from jobs.policy.search.filters import comparable
from jobs.policy.search.scoring import Fields
from jobs.store import access_rules, bulk
from jobs.store.search import fulltext, vocabulary
from jobs.store.trimming import UNTRIMMED
from jobs.store.visibility import Visibility

_GROUPS, _FILES_A_FOLDER, _AT_ONCE = 1000, 20, 20_000
_FACETS = (("type", "text"), ("date", "date"))
_ENTRY = ["id", "key", "job_id", "document_id", "version", "rule_id", "address", "title", "filters"]


def _rule(number: int) -> AccessRule:
    rights = posix.Rights(owner=10_000 + number, group=1 + number % _GROUPS, mode=0o640)
    return rule_of([posix.access_list(rights, posix.READ, OF_THE_DOCUMENT)])


def fill(files: int) -> None:
    """The files of a folder share a rule, which is drawn at random."""
    job, rng, rules = Job.objects.get().pk, random.Random(1), [*map(_rule, range(RULES))]
    index, contents = fulltext.index(), titles_and_texts(files)
    of_folder = rng.choices(rules, k=files // _FILES_A_FOLDER + 1)
    with transaction.atomic():
        access_rules.save(rules)
        Job.objects.update(indexed=files)
    for first in range(1, files + 1, _AT_ONCE):
        entries, texts, words = [], [], {}
        for pk in range(first, min(first + _AT_ONCE, files + 1)):
            (title, text), folder = next(contents), pk // _FILES_A_FOLDER
            words[pk] = index.columns(pk, Fields(title, (), "", (), text))
            address = f"file:///srv/share/projects/folder-{folder}/minutes-{pk}.docx"
            properties = {"type": "docx", "date": f"{2000 + folder % 25}-01-01"}
            filters = json.dumps(comparable(properties | {"title": title}))
            rule_id = of_folder[folder].id
            entries.append((pk, f"{pk:032x}", job, pk, 1, rule_id, address, title, filters))
            texts.append((pk, title, text, properties))
        with transaction.atomic():
            bulk.load("jobs_searchentry", _ENTRY, entries)
            bulk.insert(DocumentText, ["document", "title", "text", "properties"], texts)
            index.write(words)
            vocabulary.NewWords([("en", text) for _, _, text, _ in texts]).store()
    if not bulk.is_sqlite():
        bulk.query("VACUUM ANALYZE")


def timings(samples: int) -> dict[str, list[tuple[float, int]]]:
    """By word, the median seconds and the count of hits: untrimmed, then for each of READERS."""
    groups = (map(identities.gid, range(1, round(share * _GROUPS) + 1)) for share in READERS)
    readers = [UNTRIMMED.reader, *(Reader(frozenset(held)) for held in groups)]
    found = {}
    for word in WORDS:
        rounds = [[_search(reader, Question(word)) for reader in readers] for _ in range(samples)]
        found[word] = [
            (median(seconds for seconds, _ in runs), runs[0][1])
            for runs in zip(*rounds, strict=True)
        ]
    return found


def untrimmed_timings(
    searches: Mapping[str, tuple[str, bool]], samples: int
) -> dict[str, tuple[float, int]]:
    """By label, the median seconds and the count of hits."""
    found = {}
    for label, (text, has_facets) in searches.items():
        question = Question(text, facets=_FACETS if has_facets else None)
        runs = [_search(UNTRIMMED.reader, question) for _ in range(samples)]
        found[label] = median(seconds for seconds, _ in runs), runs[0][1]
    return found


def addresses(texts: Sequence[str]) -> dict[str, list[str]]:
    return {t: [hit.address for hit in answer(UNTRIMMED, Question(t)).hits] for t in texts}


def _search(reader: Reader, question: Question) -> tuple[float, int]:
    started = time.perf_counter()
    total = answer(Visibility(reader), question).total
    return time.perf_counter() - started, total
