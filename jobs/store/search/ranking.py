"""The database's ranking of all matches that one reader may see. They are trimmed first.

Testing every match against the reader's rules would be slow for a common word, if the reader may
open few documents. So trimming starts from whichever is few: the matches, or the reader's entries.
"""

from jobs.store.search import fulltext
from jobs.store.search.fulltext import EVERY_ENTRY, Matching
from jobs.store.visibility import Visibility

MOST_HITS = 1000
FEW_ENTRIES = 20_000
# A reader who may see this share of the first matches is taken to have many entries.
_FAIR_SHARE = 0.02


def best(visible: Visibility, matching: Matching, most: int) -> list[int]:
    """The ids of the best entries."""
    if visible.reader.sees_everything:
        return matching.best(most)
    first = matching.first("e.id, e.job_id, e.rule_id", MOST_HITS + 1)
    allowed = visible.allowed(first)
    if len(first) <= MOST_HITS:
        return matching.among(allowed).best(most) if allowed else []
    if len(allowed) < _FAIR_SHARE * len(first):
        theirs = [pk for (pk,) in trimmed(visible, EVERY_ENTRY).first("e.id", FEW_ENTRIES + 1)]
        if len(theirs) <= FEW_ENTRIES:
            return matching.among(theirs).best(most) if theirs else []
    return fulltext.index().best_passing(matching, visible.sql("e"), most)


def some(visible: Visibility, matching: Matching, most: int) -> list[int]:
    """The ids of up to `most` entries, unranked."""
    first = matching.first("e.id, e.job_id, e.rule_id", max(most, MOST_HITS))
    allowed = visible.allowed(first)
    if len(allowed) >= most or len(first) < max(most, MOST_HITS):
        return allowed[:most]
    return [pk for (pk,) in trimmed(visible, matching).first("e.id", most)]


def trimmed(visible: Visibility, matching: Matching) -> Matching:
    condition, parameters = visible.sql("e")
    return matching.where(condition, *parameters)
