"""The search page's links: each adds a filter to its address, or takes one out."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from django.http import HttpRequest

from jobs.policy.common.text import one_line
from jobs.policy.content.properties import PropertyType
from jobs.policy.scope.file_types import OFFERED_TYPES
from jobs.store.search.facets import SOURCE, FacetValue
from jobs.views.search_page.search_filters import SearchFilters

_SHOWN_AT_FIRST = 6
_ALWAYS_SHOWN = (SOURCE, "type", "date")


class FilterLink(NamedTuple):
    label: str
    href: str
    is_chosen: bool = True
    hits: int = 0


class FacetGroup(NamedTuple):
    """`more` is folded away."""

    label: str
    first: list[FilterLink]
    more: list[FilterLink]


def link_with(request: HttpRequest, changes: Mapping[str, Sequence[str]]) -> str:
    """To the first page of the same search with these parameters. Empty ones are left out."""
    parameters = request.GET.copy()
    for name, values in (dict(request.GET.lists()) | dict(changes) | {"page": []}).items():
        parameters.setlist(name, [value for value in values if value])
    return f"?{parameters.urlencode()}"


def type_label(file_type: str) -> str:
    return OFFERED_TYPES.get(file_type, file_type.upper())


def facet_groups(
    request: HttpRequest, facets: Mapping[str, list[FacetValue]], total: int
) -> list[FacetGroup]:
    """A property is left out if choosing its only value would change nothing."""
    groups = []
    for name, values in facets.items():
        links = [_facet_link(request, name, value) for value in values]
        first = [one for n, one in enumerate(links) if n < _SHOWN_AT_FIRST or one.is_chosen]
        narrows = any(link.hits < total or link.is_chosen for link in links)
        if links and (narrows or name in _ALWAYS_SHOWN):
            groups.append(FacetGroup(_named(name), first, [k for k in links if k not in first]))
    return groups


def _facet_link(request: HttpRequest, name: str, found: FacetValue) -> FilterLink:
    parameter = SOURCE if name == SOURCE else f"{name}.is"
    others = _others(request, parameter, found.value)
    is_chosen = len(others) < len(request.GET.getlist(parameter))
    href = link_with(request, {parameter: others if is_chosen else [*others, found.value]})
    label = type_label(found.label) if name == "type" else found.label
    return FilterLink(label, href, is_chosen, found.hits)


def chosen_links(
    request: HttpRequest, filters: SearchFilters, sources: Mapping[int, str]
) -> list[FilterLink]:
    """One for each filter in force, which removes it. `sources` names the chosen ones."""
    chosen = [(SOURCE, str(pk), f"Source: {name}") for pk, name in sources.items()]
    for box in filters.choices + filters.typed:
        is_a_type = box.parameter == "type.is" and box.kind == PropertyType.TEXT
        test = "" if box.test == "is" else f" {box.label}"
        value = type_label(box.typed) if is_a_type else box.typed
        chosen.append((box.parameter, box.typed, f"{_named(box.name)}{test}: {value}"))
    return [
        FilterLink(label, link_with(request, {parameter: _others(request, parameter, value)}))
        for parameter, value, label in chosen
    ]


def _others(request: HttpRequest, parameter: str, value: str) -> list[str]:
    """The parameter's other values. Documents may spell one value with different capitals."""
    given = request.GET.getlist(parameter)
    return [one for one in given if one_line(one).casefold() != one_line(value).casefold()]


def _named(name: str) -> str:
    return name.replace("_", " ").capitalize()
