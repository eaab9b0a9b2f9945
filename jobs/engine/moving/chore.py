"""The chore that carries out a job's latest move, stage by stage and chunk by chunk.

It goes before all other chores, and nothing is fetched or saved for the job until it has ended.
Each stage's function does one chunk, and returns whether there is more to do.
"""

from collections.abc import Callable

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.moving import learnt, moves, references, relocation
from jobs.models import Chore, Document, LogEntry
from jobs.models.crawl import Outcome
from jobs.policy.addresses.moves import Move
from jobs.store import bulk, documents, folder_counts, keyset

CHUNK = 500


def step(work: UnitOfWork, chore: Chore) -> bool:
    stage = chore.details.get("stage", 0)
    if not _STAGES[stage](work, chore, moves.of_job(work.job)[-1]):
        chore.cursor, chore.details["stage"] = 0, stage + 1
    return chore.details.get("stage", 0) < len(_STAGES)


def _forget_the_last_move(work: UnitOfWork, chore: Chore, move: Move) -> bool:
    marked = documents.of_job(work.job.pk).filter(former_key__isnull=False)
    ids = list(marked.values_list("id", flat=True)[: 10 * CHUNK])
    return bool(Document.objects.filter(id__among=ids).update(former_key=None))


def _next_documents(work: UnitOfWork, chore: Chore) -> list[Document]:
    chunk = work.load(keyset.after(documents.of_job(work.job.pk), chore.cursor)[:CHUNK])
    chore.cursor = chunk[-1].pk if chunk else chore.cursor
    chore.details["visited"] = chore.details.get("visited", 0) + len(chunk)
    return chunk


def _addresses(work: UnitOfWork, chore: Chore, move: Move) -> bool:
    chunk = _next_documents(work, chore)
    chore.done += relocation.relocate(work, move, chunk)
    return bool(chunk)


def _references(work: UnitOfWork, chore: Chore, move: Move) -> bool:
    chunk = _next_documents(work, chore)
    references.follow(work, move, chunk)
    return bool(chunk)


def _log(work: UnitOfWork, chore: Chore, move: Move) -> bool:
    """An entry keeps the address that it had. Its key decides who may see it, so that follows."""
    outcomes = chore.details.setdefault("outcomes", Outcome.values)  # the log's index needs one
    entries = keyset.after(LogEntry.objects.filter(job=work.job, outcome=outcomes[0]), chore.cursor)
    rows = list(entries.values_list("id", "key")[: 10 * CHUNK])
    keys = references.new_keys(work, (key for _, key in rows))
    bulk.update(LogEntry, ["key"], [(keys[key], pk) for pk, key in rows if key in keys])
    chore.cursor = rows[-1][0] if rows else 0
    chore.details["outcomes"] = outcomes if rows else outcomes[1:]
    return bool(chore.details["outcomes"])


def _families(work: UnitOfWork, chore: Chore, move: Move) -> bool:
    rows = list(keyset.after(work.job.families.defer("packed_marks"), chore.cursor)[: CHUNK // 5])
    chore.cursor = rows[-1].pk if rows else 0
    learnt.move_families(work, move, rows)
    return bool(rows)


def _the_rest(work: UnitOfWork, chore: Chore, move: Move) -> bool:
    learnt.move_the_rest(work, move)
    folder_counts.unmark_all(work.job.pk, work.now)
    return False


_STAGES: list[Callable[[UnitOfWork, Chore, Move], bool]] = [
    _forget_the_last_move,
    _addresses,
    _references,
    _log,
    _families,
    _the_rest,
]
