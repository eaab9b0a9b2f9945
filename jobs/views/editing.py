"""Recording a screen's changes in the history, and detecting conflicting edits."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from django.http import HttpRequest

from jobs.config import editors, history
from jobs.config.differences import ChangedValue
from jobs.models import ContentSource
from jobs.policy.common.job_states import NotNow
from jobs.views.access import SavedMeanwhile, actor_of, privileges_of, role_of, visible_to
from jobs.views.shared import number_in


class EditLock:
    """Optimistic locking for an editor of some or all keys of a subject.

    parts/edition.html puts the version in the form and shows the `conflicts`. Once they have been
    shown, the form carries the new version, so saving again overwrites the other edit.
    """

    def __init__(
        self, request: HttpRequest, subject: history.Subject, keys: Collection[str] | None = None
    ) -> None:
        self._request, self._subject = request, subject
        is_new = getattr(subject, "pk", 0) is None
        self.holds_something = not is_new and keys != []
        self.version = None if is_new else history.version_of(subject)
        seen = number_in(request.POST.get("version", ""))
        self.conflicts = [] if is_new or seen is None else history.since(subject, seen, keys)
        for entry in self.conflicts:
            entry.differences = history.shown_to(role_of(request), visible_to(request), entry)

    @property
    def is_own_conflict(self) -> bool:
        """Whether the same person made the conflicting edits, as after Back or in a second tab."""
        return {(e.who, e.through) for e in self.conflicts} == {actor_of(self._request)}

    @contextmanager
    def saving(self) -> Iterator[history.Record]:
        """Records the block's edit. Raises NotNow on a conflict, and SavedMeanwhile on a race."""
        if self.conflicts:
            raise NotNow(f"{self.conflicts[-1].who} has changed this since you opened the page.")
        with recording(self._request, self._subject) as record:
            if self.version is not None and history.since(self._subject, self.version):
                raise SavedMeanwhile("Someone else saved it at the same moment.")
            yield record


def exceeds_what_was_shown(request: HttpRequest, documents: int) -> bool:
    """Whether more documents would be removed than the confirmation dialog showed.

    parts/removal_count.html sends the count that was shown.
    """
    shown = number_in(request.POST.get("shown", ""))
    return shown is not None and documents > shown


@contextmanager
def recording(request: Any, subject: history.Subject) -> Iterator[history.Record]:
    """Raises NotForEditors if a team's editor has done more to a source than they may."""
    with (
        history.recording(actor_of(request), subject) as record,
        editors.limited(privileges_of(request), subject)
        if isinstance(subject, ContentSource)
        else nullcontext(),
    ):
        yield record
    request.has_acted = True


def note(request: Any, subject: object, action: str, found: Collection[ChangedValue] = ()) -> None:
    history.note(actor_of(request), subject, action, found)
    request.has_acted = True


def note_checks(request: Any, source: ContentSource, action: str, addresses: Iterable[str]) -> None:
    history.note_checks(actor_of(request), source, action, addresses)
    request.has_acted = True
