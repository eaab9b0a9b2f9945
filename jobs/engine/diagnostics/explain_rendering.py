"""What Explain says of a stored page's rendering."""

from typing import NamedTuple

from jobs.engine.diagnostics import rendering_sentences as sentences
from jobs.models import Document, DocumentText, SitePart
from jobs.policy.content.results import Answer, ErrorCause
from jobs.policy.profile import Profile
from jobs.policy.rendering.record import Rendering, RenderingMode, RenderOutcome

_MOST_LOADS = 50


class RenderingAccount(NamedTuple):
    """`loads` are the addresses of its scripts and data, without queries, which may hold tokens."""

    text: str
    loads: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()


def account_of(document: Document, profile: Profile) -> RenderingAccount | None:
    """None if there is nothing to say, as for a file or a page that has never been read."""
    if not profile.traits.has_robots_txt:
        return None
    failure = document.error_cause if document.error and not document.points_to else None
    if failure == ErrorCause.NO_BROWSER:
        return RenderingAccount("It needs rendering, and its last check found no browser to use.")
    if record := Rendering.from_stored(document.rendering):
        return _of_record(record, is_outdated=bool(document.error))
    if failure == ErrorCause.RENDERING:
        return RenderingAccount(
            "It needs its scripts to show its content. Its last rendering failed."
        )
    if not (_is_a_page(document) or document.answer == Answer.OBSTACLE) or document.error:
        return None
    if profile.rendering == RenderingMode.NEVER:
        return RenderingAccount(f"It was not rendered, since {sentences.SWITCHED_OFF}.")
    if document.answer == Answer.OBSTACLE:
        return None
    parts, key = SitePart.objects.filter(job=document.job_id), document.skipped_part
    if key is not None and (part := parts.filter(key=key).first()):
        why = sentences.of_needless_part(part.renderings, part.needless)
        return RenderingAccount(f"It has scripts. It was not rendered, since {why}.")
    if document.due_at:
        return RenderingAccount("It was not rendered. Its next check, which is due, decides again.")
    return RenderingAccount(f"It was not rendered, since {sentences.NO_SCRIPTS}.")


def _is_a_page(document: Document) -> bool:
    return DocumentText.objects.filter(document=document, properties__type="html").exists()


def _of_record(record: Rendering, is_outdated: bool) -> RenderingAccount:
    subject = "At its last good check it" if is_outdated else "It"
    if record.outcome == RenderOutcome.NO_BROWSER:
        told = f"{subject} was not rendered, since there was no browser."
    else:
        told = f"{subject} was rendered, since {sentences.CAUSES[record.cause]}."
    loads = list(dict.fromkeys(one.address.partition("?")[0] for one in record.loads if one.digest))
    if more := loads[_MOST_LOADS:]:
        loads[_MOST_LOADS:] = [f"and {len(more):,} more"]
    return RenderingAccount(f"{told} {sentences.of_outcome(record)}", tuple(loads), record.problems)
