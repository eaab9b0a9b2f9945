"""A search's filters by source and by property, which the screen and the API take alike."""

from typing import NamedTuple

from django.db.models import QuerySet
from django.http import HttpRequest

from jobs.models import ContentSource, ManagedProperty
from jobs.policy.common.job_states import JobState
from jobs.policy.common.roles import Role
from jobs.policy.content.properties import DEFAULT_MAPPINGS, PropertyType
from jobs.policy.content.typed_values import UnreadableValue
from jobs.policy.search.filters import PropertyFilter, filter_for
from jobs.policy.search.query import QueryError
from jobs.views.access import role_of, visible_to
from jobs.views.shared import text_parameter


class Box(NamedTuple):
    """One field of the filters."""

    parameter: str
    kind: str
    test: str
    label: str
    typed: str


def sources_for(request: HttpRequest) -> QuerySet[ContentSource]:
    """A searcher learns only of the sources in which they may find something."""
    is_searcher = role_of(request) == Role.SEARCHER
    found = visible_to(request).sources_with_hits() if is_searcher else ContentSource.objects.all()
    return found.exclude(job__state=JobState.DELETING)


def boxes_of(request: HttpRequest) -> dict[str, list[Box]]:
    """By managed property: a range for a number or a date, and otherwise one field."""
    kinds = {mapping.name: mapping.type for mapping in DEFAULT_MAPPINGS}
    with_own = sources_for(request).filter(pk__in=ManagedProperty.objects.values("source"))
    managed = ManagedProperty.objects.filter(source__in=with_own)
    kinds |= managed.order_by("name").values_list("name", "type").distinct()
    boxes = {}
    for name, kind in kinds.items():
        has_order = kind in (PropertyType.NUMBER, PropertyType.DATE)
        tests = {"from": ">=", "to": "<="} if has_order else {"has": "has"}
        boxes[name] = [
            Box(f"{name}.{label}", kind, test, label, text_parameter(request, f"{name}.{label}"))
            for label, test in tests.items()
        ]
    return boxes


def filters_in(boxes: dict[str, list[Box]]) -> list[PropertyFilter]:
    """Raises QueryError."""
    return [_filter(name, box) for name, row in boxes.items() for box in row if box.typed]


def _filter(name: str, box: Box) -> PropertyFilter:
    try:
        return filter_for(name, box.kind, box.test, box.typed)
    except UnreadableValue as error:
        raise QueryError(f"The filter for {name}, “{box.typed[:40]}”, {error}.") from None
