"""Choosing which spelling of its address a document is fetched by.

The shortest spelling that pages link to is used. Another is tried before a 404 is believed, because
a session id or a path's letter case may go out of date while the page still exists.
"""

from collections.abc import Mapping

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.models import Document
from jobs.policy.content.results import Answer
from jobs.store import frontier

_MAY_BE_THE_SPELLING = (Answer.GONE, Answer.DISALLOWED)


def notice(work: UnitOfWork, linked: Mapping[int, str]) -> None:
    """Adopts or remembers the other spellings that links use. `linked` is by document id."""
    identity, hosts = work.profile.scope.identity, []
    for document in work.load(Document.objects.filter(id__among=linked)):
        spelling = linked[document.pk]
        is_better = len(spelling) < len(document.address) or document.answer in _MAY_BE_THE_SPELLING
        if identity.key(document.address) != document.key:  # the source's rules have changed
            _switch(work, document, spelling, fallback="")
        # Switch only once in a crawl, or two spellings could alternate for ever.
        elif is_better and not document.tries:
            _switch(work, document, spelling, fallback=document.address)
        else:
            document.other_spelling = spelling
            continue
        hosts += [document.host_id] if document.in_scope else []
    frontier.wake_queues(work.job.pk, hosts, work.now)


def try_the_other(work: UnitOfWork, document: Document, answer: Answer) -> bool:
    """After a 404 or a refusal, makes the document due by its other spelling. True if it did."""
    other = document.other_spelling
    if not other or answer not in _MAY_BE_THE_SPELLING:
        return False
    if work.profile.scope.identity.key(other) != document.key:
        return False
    _switch(work, document, other, fallback="")
    return True


def _switch(work: UnitOfWork, document: Document, spelling: str, fallback: str) -> None:
    document.address, document.other_spelling = spelling, fallback
    document.due_at, document.generation, document.tries = work.now, None, document.tries + 1
