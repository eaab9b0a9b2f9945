"""The part of the index that one search runs in: a reader's entries, in some sources, filtered."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby

from jobs.models import Job
from jobs.policy.common.job_states import JobState
from jobs.policy.search.filters import PropertyFilter
from jobs.store import bulk
from jobs.store.search import fulltext, ranking
from jobs.store.search.fulltext import EVERY_ENTRY, AnyOf, Condition, Matching
from jobs.store.visibility import Visibility


@dataclass(frozen=True)
class IndexView:
    """`sources` gives each source's id and name, by job id. `documents` counts the whole index."""

    visible: Visibility
    sources: dict[int, tuple[int, str]]
    documents: int
    filters: Sequence[PropertyFilter] = ()

    @classmethod
    def of(cls, visible: Visibility, source_ids: Collection[int] | None = None) -> "IndexView":
        """A source that is being deleted is hidden before its removals arrive."""
        jobs = Job.objects.exclude(state=JobState.DELETING)
        rows = list(jobs.values_list("id", "source_id", "source__name", "indexed"))
        sources = {
            job: (pk, name) for job, pk, name, _ in rows if source_ids is None or pk in source_ids
        }
        return cls(visible, sources, sum(indexed for *_, indexed in rows))

    def filtered(self, filters: Sequence[PropertyFilter]) -> "IndexView":
        return replace(self, filters=filters)

    def matching(self, all_of: Sequence[AnyOf], unwanted: AnyOf = ()) -> Matching:
        """Not yet trimmed: pass it to `ranking`. Without `all_of`, every entry matches."""
        found = fulltext.index().matching(all_of, unwanted) if all_of else EVERY_ENTRY
        # Several exact values of one property mean any of them.
        exact = sorted((one for one in self.filters if one.test == "is"), key=lambda one: one.name)
        groups = [list(same) for _, same in groupby(exact, lambda one: one.name)]
        for group in groups + [[one] for one in self.filters if one.test != "is"]:
            tests, values = zip(*map(_condition, group), strict=True)
            found = found.where(f"({' OR '.join(tests)})", *chain.from_iterable(values))
        return found.where(bulk.among("e.job_id"), bulk.numbers(self.sources))

    def some(self, all_of: Sequence[AnyOf], most: int, unwanted: AnyOf = ()) -> list[int]:
        return ranking.some(self.visible, self.matching(all_of, unwanted), most)


def _condition(one: PropertyFilter) -> Condition:
    index, (key, test, wanted) = fulltext.index(), one
    value, kind = index.value(isinstance(wanted, float)), key.rpartition("__")[2]
    if test == "has" or kind == "list":
        return index.has(value), (key, wanted)
    if kind == "year":
        return f"substr({value}, 1, 4) = %s", (f"{one.name}__date", wanted)
    if kind in ("text", "signs"):  # a value has its signs stored only if it has any
        return f"coalesce({value}, {value}) = %s", (
            f"{one.name}__signs",
            f"{one.name}__text",
            wanted,
        )
    return f"{value} {'=' if test == 'is' else test} %s", (key, wanted)
