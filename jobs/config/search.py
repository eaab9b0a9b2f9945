"""The search's settings, synonyms and promoted results, as plain values."""

from django.core.exceptions import ValidationError

from jobs.config.values import Given, Invalid, Problem, Values, check, fields_of, invalid
from jobs.engine.search import promotions
from jobs.forms.search import PromotedResultForm, SearchSettingsForm, SynonymsForm, promoted_address
from jobs.models import PromotedResult, SearchSettings, SynonymList


def describe_settings(settings: SearchSettings) -> Values:
    return fields_of(settings, *SearchSettingsForm.Meta.fields)


def save_settings(given: Given) -> None:
    """Raises Invalid."""
    settings = SearchSettings.current()
    check(form := SearchSettingsForm(describe_settings(settings) | dict(given), instance=settings))
    form.save()


def describe_synonyms(synonyms: SynonymList) -> Values:
    return {"synonyms": [", ".join(group) for group in synonyms.groups]}


def save_synonyms(groups: list[list[str]]) -> None:
    """Replaces them all. Raises Invalid."""
    form = SynonymsForm({"groups": groups}, instance=SynonymList.current())
    if not form.is_valid():
        raise Invalid(*(Problem(("synonyms",), str(told)) for told in form.errors["groups"]))
    form.save()


def describe_promoted(result: PromotedResult) -> Values:
    return fields_of(result, *PromotedResultForm.Meta.fields)


def save_promoted(result: PromotedResult, given: Given) -> None:
    """Raises Invalid."""
    check(PromotedResultForm(describe_promoted(result) | dict(given), instance=result))
    promotions.save(result)


def promoted_at(typed: str) -> PromotedResult:
    """The one with this address, or a new one that is not saved. Raises Invalid."""
    if not typed.strip():
        raise invalid("address", "It is needed, to tell which one is meant.")
    try:
        address = promoted_address(typed)
    except ValidationError as error:
        raise invalid("address", " ".join(error.messages)) from None
    return PromotedResult.objects.filter(address=address).first() or PromotedResult()


def dumped() -> Values:
    """The sections of YAML, unless they would hold nothing but defaults."""
    search = describe_settings(SearchSettings.current()) | describe_synonyms(SynonymList.current())
    is_default = search == describe_settings(SearchSettings()) | describe_synonyms(SynonymList())
    promoted = [describe_promoted(result) for result in PromotedResult.objects.all()]
    sections = {"search": None if is_default else search, "promoted_results": promoted}
    return {name: section for name, section in sections.items() if section}
