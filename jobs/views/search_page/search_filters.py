"""A search's filters by source and by property, which the page and the API take alike."""

from typing import NamedTuple

from django.db.models import QuerySet
from django.http import HttpRequest

from jobs.models import ContentSource, ManagedProperty
from jobs.policy.common.job_states import JobState
from jobs.policy.common.roles import Role
from jobs.policy.common.text import one_line
from jobs.policy.content.properties import BUILT_IN, DEFAULT_MAPPINGS, PropertyType
from jobs.policy.content.typed_values import UnreadableValue
from jobs.policy.search.filters import PropertyFilter, filter_for
from jobs.policy.search.query import QueryError
from jobs.store.search.facets import SOURCE
from jobs.views.access import role_of, visible_to
from jobs.views.shared import text_parameter

MOST_CHOICES = 50
_MOST_FACETS = 24
_FIRST_FACETS = ("type", "date")
# Hardly two documents share a title or a description, and the source has a facet already.
_NO_FACETS = ("title", "description", SOURCE)


class Box(NamedTuple):
    """One parameter of the filters, with one value that it was given."""

    name: str
    label: str
    kind: str
    test: str
    typed: str

    @property
    def parameter(self) -> str:
        return f"{self.name}.{self.label}"


def sources_for(request: HttpRequest) -> QuerySet[ContentSource]:
    """A searcher or a visitor learns only of the sources in which they may find something."""
    is_searcher = role_of(request) == Role.SEARCHER
    found = visible_to(request).sources_with_hits() if is_searcher else ContentSource.objects.all()
    return found.exclude(job__state=JobState.DELETING)


class SearchFilters:
    """What a request's parameters ask of the managed properties that its reader may know of."""

    def __init__(self, request: HttpRequest) -> None:
        self.kinds = {mapping.name: mapping.type for mapping in DEFAULT_MAPPINGS}
        with_own = sources_for(request).filter(pk__in=ManagedProperty.objects.values("source"))
        managed = ManagedProperty.objects.filter(source__in=with_own)
        self.kinds |= managed.order_by("name", "type").values_list("name", "type").distinct()
        # By property: a range for a number or a date, and otherwise one field.
        self.boxes = {name: _boxes(request, name, kind) for name, kind in self.kinds.items()}
        # The exact values, which facets offer.
        self.choices = [
            Box(name, "is", kind, "is", typed)
            for name, kind in self.kinds.items()
            for typed in dict.fromkeys(map(one_line, request.GET.getlist(f"{name}.is")))
            if typed
        ]

    @property
    def parameters(self) -> set[str]:
        typed = {box.parameter for row in self.boxes.values() for box in row}
        return typed | {f"{name}.is" for name in self.kinds}

    @property
    def typed(self) -> list[Box]:
        return [box for row in self.boxes.values() for box in row if box.typed]

    @property
    def facets(self) -> list[tuple[str, str]]:
        """The names and types of the properties to count by."""
        names = [name for name in self.kinds if name not in (*_FIRST_FACETS, *_NO_FACETS)]
        names.sort(key=lambda name: name in BUILT_IN)  # an administrator's own matter more
        return [(name, self.kinds[name]) for name in (*_FIRST_FACETS, *names)][:_MOST_FACETS]

    def read(self) -> list[PropertyFilter]:
        """Raises QueryError."""
        if len(self.choices) > MOST_CHOICES:
            raise QueryError(f"That is more than {MOST_CHOICES} filters. Remove some.")
        return [_filter(box) for box in self.choices + self.typed]


def _boxes(request: HttpRequest, name: str, kind: str) -> list[Box]:
    has_order = kind in (PropertyType.NUMBER, PropertyType.DATE)
    tests = {"from": ">=", "to": "<="} if has_order else {"has": "has"}
    return [
        Box(name, label, kind, test, text_parameter(request, f"{name}.{label}"))
        for label, test in tests.items()
    ]


def _filter(box: Box) -> PropertyFilter:
    try:
        return filter_for(box.name, box.kind, box.test, box.typed)
    except UnreadableValue as error:
        raise QueryError(f"The filter for {box.name}, “{box.typed[:40]}”, {error}.") from None
