"""The search's settings, its synonyms, and a promoted result."""

import re
from typing import Any
from urllib.parse import quote

from django import forms
from django.core.exceptions import ValidationError

from jobs.connectors import kind_for
from jobs.fields import PLAIN
from jobs.forms.fields import LinesField
from jobs.models import PromotedResult, SearchSettings, SynonymList
from jobs.policy.addresses.urls import AddressError, is_web, origin_of, route_of, typed_address
from jobs.policy.common.text import one_line
from jobs.policy.search.curation import LONGEST_PHRASE, query_key, synonym_groups

MOST_SITES = 50
MOST_QUERIES = 100
# An origin goes into headers as it is.
_ORIGIN = re.compile(r"https?://[a-z0-9_.-]+(:\d+)?")
_RUNS_IN_A_BROWSER = re.compile(r"(?i)(javascript|vbscript|data|blob):")


class SearchSettingsForm(forms.ModelForm):  # type: ignore[type-arg]
    sites = LinesField(
        label="Sites that may embed the page or call its API",
        help_text="One on each line, such as https://intranet.example.com.",
        required=False,
    )

    class Meta:
        model = SearchSettings
        fields = ["open_to_visitors", "sites", "searches_a_minute"]

    def clean_sites(self) -> list[str]:
        sites = list(dict.fromkeys(map(_site, self.cleaned_data["sites"])))
        if len(sites) > MOST_SITES:
            raise ValidationError(f"That is {len(sites):,} sites, and the most is {MOST_SITES}.")
        return sites


def _site(typed: str) -> str:
    if "*" in typed:
        raise ValidationError(f"“{typed:.80}” has a *. Name each site by itself.")
    try:
        address = typed_address(typed)
    except AddressError as error:
        raise ValidationError(str(error)) from None
    if not _ORIGIN.fullmatch(origin := origin_of(address)):
        raise ValidationError(f"“{typed:.80}” needs a host name or an IPv4 address.")
    if address != f"{origin}/":
        raise ValidationError(f"Browsers tell only whole sites apart. Give {origin} with no path.")
    return origin


class SynonymGroupsField(forms.CharField):
    """A person types a group on each line. YAML and the API give a list of groups."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(map(", ".join, value)) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[list[str]]:
        try:
            if isinstance(value, list):
                return synonym_groups([", ".join(group) for group in value], "Group")
            return synonym_groups((value or "").splitlines())
        except ValueError as error:
            raise ValidationError(str(error)) from None


class SynonymsForm(forms.ModelForm):  # type: ignore[type-arg]
    groups = SynonymGroupsField(
        label="Groups of words or phrases that mean the same",
        help_text="One group on each line, with commas between its members. You can paste rows "
        "from a spreadsheet. A search for any member also finds the others.",
        required=False,
        widget=forms.Textarea(
            {"rows": 16, "placeholder": "holiday, vacation, annual leave", **PLAIN}
        ),
    )

    class Meta:
        model = SynonymList
        fields = ["groups"]


class PromotedResultForm(forms.ModelForm):  # type: ignore[type-arg]
    queries = LinesField(
        help_text="One on each line. The whole query must match, or be a synonym of one. "
        "Case, accents and the order of its words do not count."
    )

    class Meta:
        model = PromotedResult
        fields = ["queries", "title", "address", "description", "for_visitors"]
        widgets = {
            "address": forms.TextInput(PLAIN),
            "description": forms.Textarea({"rows": 2}),
        }
        help_texts = {"address": "A web address, or the path of a file in a content source."}
        error_messages = {
            "address": {"unique": "A promoted result has this address. Add the queries there."}
        }

    def clean_queries(self) -> list[str]:
        queries = list(dict.fromkeys(self.cleaned_data["queries"]))
        if not 0 < len(queries) <= MOST_QUERIES:
            raise ValidationError(f"Give at least one query, and at most {MOST_QUERIES}.")
        for query in queries:
            if len(query) > 2 * LONGEST_PHRASE:
                raise ValidationError(f"“{query:.30}…” is over {2 * LONGEST_PHRASE} characters.")
            if not query_key(query):
                raise ValidationError(f"“{query}” holds no word.")
        return queries

    def clean_title(self) -> str:
        if not (title := one_line(self.cleaned_data["title"])):
            raise ValidationError("Give a title.")
        return title

    def clean_description(self) -> str:
        return one_line(self.cleaned_data["description"])

    def clean_address(self) -> str:
        return promoted_address(self.cleaned_data["address"])


def promoted_address(typed: str) -> str:
    """As a connector reads it, so it has a connector's scheme. Raises ValidationError.

    A web address keeps its anchor.
    """
    typed = one_line(typed)
    if _RUNS_IN_A_BROWSER.match(typed):
        raise ValidationError("Give a web address, or the path of a file in a content source.")
    try:
        address = kind_for(typed).read_address(typed)
    except AddressError as error:
        raise ValidationError(str(error)) from None
    anchor = typed.partition("#")[2] if is_web(address) and not route_of(address) else ""
    return f"{address}#{quote(anchor, safe='%=&/:,')}" if anchor else address
