"""A search as people get it: with synonyms and promoted results, and counted for the reports.

The search page, the API, the command and the MCP endpoint all call `search`.
"""

from dataclasses import replace
from typing import NamedTuple

from jobs.engine.search import promotions, query_log
from jobs.engine.search.answers import Order, Question, SearchAnswer, answer
from jobs.engine.search.promotions import Promotion
from jobs.engine.search.query_log import QueryOutcome
from jobs.models import SynonymList
from jobs.policy.search.curation import equivalent_keys
from jobs.store import db_clock
from jobs.store.search.facets import SOURCE
from jobs.store.trimming import PublicTrimming
from jobs.store.visibility import Visibility

# The reason may quote the embedding model's server.
_NOTE_WITHOUT_ITS_REASON = "The hits are ranked by their words alone for now."


class CuratedAnswer(NamedTuple):
    """Only the first page has `promoted` results. No page repeats one among its hits."""

    answer: SearchAnswer
    promoted: list[Promotion]


def search(visible: Visibility, question: Question, is_counted: bool = True) -> CuratedAnswer:
    """Raises QueryError. A further page is never counted."""
    question = replace(question, synonyms=SynonymList.current().groups)
    found = answer(visible, question)
    if question.facets is not None and question.source_ids is not None:
        found = _with_other_sources(visible, question, found)
    if found.note and not visible.reader.sees_everything:
        found = replace(found, note=_NOTE_WITHOUT_ITS_REASON)
    is_visitor, is_first = isinstance(visible, PublicTrimming), not question.offset
    promoted = []
    if _takes_promoted(question):
        keys = equivalent_keys([question.text, found.corrected], question.synonyms)
        promoted = promotions.shown_for(keys, visible, is_visitor, question.source_ids)
    if is_counted and is_first:
        outcome = _outcome(question, found, bool(promoted))
        query_log.count(question.text, outcome, is_visitor, db_clock.now())
    repeated = {pk for promotion in promoted for pk in promotion.stands_for}
    hits = [hit for hit in found.hits if hit.document_id not in repeated]
    return CuratedAnswer(replace(found, hits=hits), promoted if is_first else [])


def _with_other_sources(
    visible: Visibility, question: Question, found: SearchAnswer
) -> SearchAnswer:
    """Counts the sources that are not chosen too, so that a person can add one or change to it."""
    text = found.corrected or question.text
    everywhere = replace(question, text=text, source_ids=None, corrects=False, facets=())
    others = answer(visible, replace(everywhere, offset=0, most=0))
    by_source = {one.value: one for one in (*others.facets[SOURCE], *found.facets[SOURCE])}
    return replace(
        found,
        facets={**found.facets, SOURCE: sorted(by_source.values(), key=lambda one: -one.hits)},
        facets_are_estimates=found.facets_are_estimates or others.facets_are_estimates,
    )


def _takes_promoted(question: Question) -> bool:
    """A promoted result may fail a filter, lack a word, or be out of the order that was asked."""
    is_narrowed = bool(question.filters) or question.needs_every_word
    return bool(question.text) and question.order == Order.RELEVANCE and not is_narrowed


def _outcome(question: Question, found: SearchAnswer, has_promoted: bool) -> QueryOutcome:
    """If a filter leaves nothing, that is no fault of the query's words."""
    if found.complete or has_promoted or question.filters:
        return QueryOutcome.ANSWERED
    return QueryOutcome.PARTLY if found.total else QueryOutcome.NOTHING
