"""One search, from the typed text to a page of hits.

Documents with every word come first. Where those are few, the best of the rest follow. Within
each group the database ranks all matches, and the best of them are then scored from their texts.
With an embedding model, that order is fused with the order by meaning.
"""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from jobs.engine.search.meaning import MeaningUnavailable, Near, nearest
from jobs.engine.search.wording import Wording, corrected
from jobs.policy.search.filters import PropertyFilter
from jobs.policy.search.query import Clause, Query, Term
from jobs.policy.search.scoring import Scorer, fused
from jobs.store.search import equal_files, facets, fulltext, hits, ranking, scores
from jobs.store.search.equal_files import Ranked
from jobs.store.search.facets import FacetValue
from jobs.store.search.fulltext import AnyOf, Matching
from jobs.store.search.hits import SearchHit
from jobs.store.search.view import IndexView
from jobs.store.visibility import Visibility

# With fewer hits that hold every word, those that lack one follow.
FEW = 10
# So many of the database's best are scored, and up to ALSO_SCORED each of those with the query in
# their title, and of those that hold it just as it was typed.
SCORED = 100
ALSO_SCORED = 30
# A passage is near in meaning from this cosine on. Its document is then a hit even without a word.
LEAST_SIMILARITY = 0.3


class Order(StrEnum):
    RELEVANCE = "relevance"
    NEWEST = "newest"
    OLDEST = "oldest"


@dataclass(frozen=True)
class Question:
    """Without `text`, it lists the documents that pass the filters.

    `needs_every_word` leaves out the hits that lack a word, and corrects nothing. `synonyms` are
    groups of equivalent phrases. `facets` are the names and types of the properties to count by,
    beside the source. None counts nothing.
    """

    text: str = ""
    source_ids: Collection[int] | None = None
    filters: Sequence[PropertyFilter] = ()
    order: Order = Order.RELEVANCE
    offset: int = 0
    most: int = 10
    needs_every_word: bool = False
    corrects: bool = True
    synonyms: Sequence[Sequence[str]] = ()
    facets: Sequence[tuple[str, str]] | None = None


@dataclass(frozen=True)
class SearchAnswer:
    """The first `complete` of `total` hits hold every word. Both go up to MOST_HITS + 1.

    `corrected` is the text that was searched in place of the typed one, if any. `note` says why
    the hits are not ranked as they should be, if they are not.
    """

    hits: list[SearchHit]
    total: int
    complete: int
    corrected: str = ""
    facets: Mapping[str, list[FacetValue]] = field(default_factory=dict)
    facets_are_estimates: bool = False
    note: str = ""


def answer(visible: Visibility, question: Question) -> SearchAnswer:
    """Raises QueryError."""
    view = IndexView.of(visible, question.source_ids)
    wording = Wording(question.synonyms, question.needs_every_word)
    typed = text = unicodedata.normalize("NFC", question.text)
    search = _Search(view, wording.query(text) if text else Query(), question)
    may_correct = text and question.corrects and not question.needs_every_word
    has_or = any(len(clause.terms) > 1 for clause in search.query.wanted)
    if may_correct and (has_or or not search.complete.total):
        # The choice of a source must not change the words, or its facet's count would not hold.
        as_typed = search
        for known in [IndexView.of(visible), view] if question.source_ids is not None else [view]:
            text = corrected(known, typed, as_typed.query, wording)
            search = as_typed if text == typed else _Search(view, wording.query(text), question)
            if known is view or search.has_a_word_in(view):
                break
    return search.answer(corrected=text if text != typed else "")


class _Search:
    def __init__(self, view: IndexView, query: Query, question: Question) -> None:
        self.query = query
        self._question = question
        self._view = view.filtered(question.filters)
        self._every_word: list[AnyOf] = [clause.alternatives for clause in query.needed]
        any_part = [term for part in query.parts for term in part.alternatives]
        self._some_word = [*(clause.alternatives for clause in query.quoted), any_part]
        self._end = question.offset + question.most

    @cached_property
    def complete(self) -> Ranked:
        return self._ranked(self._every_word)

    def has_a_word_in(self, view: IndexView) -> bool:
        return bool(view.some(self._some_word, 1, self.query.unwanted))

    def answer(self, corrected: str) -> SearchAnswer:
        question, complete, unwanted = self._question, self.complete, self.query.unwanted
        near, note = self._near()
        order, total = self._scored(complete.entry_ids, self._promising()), complete.total
        order = self._fused(order, near, [])
        all_of, lesser, by_meaning = self._every_word, [], []
        if (near or self.query.has_lesser_hits) and self._are_few():
            all_of = self._some_word
            found = self._ranked(all_of)
            by_meaning = self._without_a_word(near, [*order, *found.entry_ids])
            lesser = self._scored(_after(order, found.entry_ids), [])
            lesser = self._fused(lesser, near, by_meaning)
            total = min(max(found.total, total) + len(by_meaning), ranking.MOST_HITS + 1)

        def listed(view: IndexView) -> list[Matching]:
            is_wider = view is not self._view and all_of is self._some_word
            if is_wider and view.some(self._every_word, 1, unwanted) and self._are_many_anywhere:
                return [view.matching(self._every_word, unwanted)]
            others = [view.matching([]).among(by_meaning)] if by_meaning else []
            return [view.matching(all_of, unwanted), *others]

        counted = facets.Facets({}, False)
        if question.facets is not None:
            counted = facets.counted(self._view, listed, question.facets)
        page = [*order, *lesser][question.offset : self._end]
        passages = {pk: one.start for pk, one in near.items()}
        shown = hits.shown(self._view, self.query, page, set(lesser), passages)
        return SearchAnswer(shown, total, complete.total, corrected, *counted, note)

    def _are_few(self) -> bool:
        """Not if only a filter has made them few, so that a facet's count holds."""
        if self._question.needs_every_word or not 0 < self.complete.total < FEW:
            return not (self._question.needs_every_word or self.complete.total)
        return not self._are_many_anywhere

    @cached_property
    def _are_many_anywhere(self) -> bool:
        everywhere = IndexView.of(self._view.visible)
        found = everywhere.some(self._every_word, ranking.MOST_HITS, self.query.unwanted)
        return len(equal_files.first_of_each(found)) >= FEW

    def _near(self) -> tuple[dict[int, Near], str]:
        """The entries nearest in meaning, in order, and why there are none if the model failed."""
        query, view = self.query, self._view
        if len(query.quoted) == len(query.wanted):
            return {}, ""
        quoted = view.matching([clause.alternatives for clause in query.quoted])

        def keep(entry_ids: list[int]) -> set[int]:
            kept = ranking.trimmed(view.visible, quoted).holders_among(entry_ids)
            if query.unwanted:
                kept -= fulltext.index().matching([query.unwanted]).holders_among(kept)
            return kept

        text = " ".join(term.typed for clause in query.wanted for term in clause.terms)
        try:
            found = nearest(text, keep, SCORED) or []
        except MeaningUnavailable as error:
            return {}, f"The hits are ranked by their words alone for now. {error}"
        return {one.entry_id: one for one in found if one.similarity >= LEAST_SIMILARITY}, ""

    def _without_a_word(self, near: Mapping[int, Near], listed: list[int]) -> list[int]:
        """The entries that are hits by their meaning alone."""
        worded = self._view.matching(self._some_word).holders_among(near)
        return _after(listed, [pk for pk in near if pk not in worded])

    def _fused(self, by_words: list[int], near: Mapping[int, Near], others: list[int]) -> list[int]:
        if not near:
            return by_words
        listed = {*by_words, *others}
        if not self._is_scored:
            return self._matching([]).among(listed).best(len(listed))
        return fused(by_words, [pk for pk in near if pk in listed])

    @cached_property
    def _rarities(self) -> dict[Clause, float]:
        return scores.rarities(self.query, self._view.documents)

    def _matching(self, all_of: Sequence[AnyOf]) -> Matching:
        matching = self._view.matching(all_of, self.query.unwanted)
        if self._question.order == Order.RELEVANCE:
            return fulltext.index().weighted(matching, self._rarities)
        direction = "DESC" if self._question.order == Order.NEWEST else "ASC"
        return matching._replace(
            ranking=f"{fulltext.index().value()} {direction} NULLS LAST",
            ranking_parameters=("date__date",),
        )

    def _ranked(self, all_of: Sequence[AnyOf]) -> Ranked:
        most = max(self._end, SCORED)
        return equal_files.best_of_each(self._view.visible, self._matching(all_of), most)

    def _promising(self) -> list[int]:
        """Complete hits that the database's ranking may have put too low."""
        if self.complete.total <= SCORED or not self._is_scored:
            return []
        query, view = self.query, self._view
        titled = view.matching([fulltext.in_title(one) for one in self._every_word], query.unwanted)
        found = ranking.best(view.visible, titled.ranked_by("length(e.title)"), ALSO_SCORED)
        terms = [term for clause in query.wanted for term in clause.terms]
        is_a_phrase = len(terms) == len(query.wanted) and not any(term.prefix for term in terms)
        if is_a_phrase and (len(terms) > 1 or query.wanted[0].forms):
            phrase = Term(tuple(word for term in terms for word in term.words))
            as_typed = view.matching([[phrase]], query.unwanted)
            found += ranking.best(view.visible, as_typed, ALSO_SCORED)
        return found

    @property
    def _is_scored(self) -> bool:
        return bool(self.query.wanted) and self._question.order == Order.RELEVANCE

    def _scored(self, entry_ids: list[int], promising: list[int]) -> list[int]:
        if not self._is_scored:
            return entry_ids
        best = equal_files.first_of_each([*promising, *entry_ids[:SCORED]])
        best = scores.in_order(best, Scorer(self.query, self._rarities))
        return equal_files.first_of_each([*best, *entry_ids])


def _after(listed: list[int], entry_ids: list[int]) -> list[int]:
    """Those of the entries that are neither listed nor equal to a file that is."""
    seen = set(listed)
    return [pk for pk in equal_files.first_of_each([*listed, *entry_ids]) if pk not in seen]
