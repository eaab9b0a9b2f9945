"""The warnings and notes in the preview of a move."""

from itertools import chain

from jobs.engine.core import address_lookup
from jobs.engine.moving import preview
from jobs.engine.moving.preview import MoveCounts
from jobs.models import ContentSource, Login, PromotedResult
from jobs.policy.addresses.moves import Move
from jobs.policy.addresses.urls import origin_of
from jobs.store.trimming import Trimming


def warnings(counts: MoveCounts) -> list[str]:
    told = []
    if counts.leaving:
        first = " first" if counts.judged < counts.indexed else ""
        told.append(
            f"Of the{first} {counts.judged:,} documents that move, {counts.leaving:,} would be out "
            f"of scope, and the next crawl would remove them. {counts.why_leaving}"
        )
    if counts.entering:
        told.append(
            f"Addresses that are excluded now, and would be crawled at the new place: "
            f"{counts.entering:,}. A crawl rule may need rewriting by hand."
        )
    return told


def of_twins(source: ContentSource, counts: MoveCounts, visible: Trimming) -> list[str]:
    """Judged by the preview's examples."""
    found = (address_lookup.find(new, visible=visible) for _, new in counts.examples)
    names = {
        place.job.source.name
        for place in chain.from_iterable(found)
        if place.job != source.job
        and place.document
        and place.document.indexed
        and visible.sees(place.document)
    }
    told = "“{}” has pages at the new place too, so search may find them twice."
    return [told.format(name) for name in sorted(names)]


def of_what_stays(source: ContentSource, move: Move, login: Login | None) -> list[str]:
    told = preview.left_behind(move) if source.traits.is_paced else []
    if login and move.changes_origin:
        page = login.login_page
        if page and origin_of(page) == move.old.origin and not move.takes(page):
            told.append("The login page is not under the old prefix, so it stays where it is.")
        if move.old.origin in login.trusted and move.new.origin not in login.trusted:
            told.append("The trust in the old server’s certificate does not pass to the new one.")
    if source.settings.get("open_as"):
        told.append("The address that people open the files by is a setting, and stays as it is.")
    return told


def of_promoted(following: list[PromotedResult], others: int, is_administrator: bool) -> list[str]:
    if not is_administrator:
        told = "A promoted result names the old place. Ask an administrator to change it."
        return [told] if following else []
    counts = {
        "Promoted results that get the new address too: {:,}.": len(following),
        "Promoted results that keep the old address, as they are not this source’s alone, or as "
        "one has the new address already: {:,}.": others,
    }
    return [sentence.format(number) for sentence, number in counts.items() if number]
