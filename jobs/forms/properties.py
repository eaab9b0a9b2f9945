"""A source's managed properties."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict

from jobs.extract.crawled import PREFIXES
from jobs.forms.fields import WordsField
from jobs.forms.rows import RowSet
from jobs.models import ContentSource, ManagedProperty
from jobs.models.fields import choices_of
from jobs.policy.content.field_names import ACCESS_PROPERTY, MARK
from jobs.policy.content.properties import BUILT_IN, PropertyMapping, PropertyType, with_defaults

_RESERVED = ("id", "url", "text", "source", MARK, ACCESS_PROPERTY)


class PropertyForm(forms.Form):
    """An empty row is left out. So is a saved property of one's own whose list is emptied."""

    name = forms.CharField(
        required=False,
        max_length=40,
        widget=forms.TextInput(
            {"aria-label": "Name", "placeholder": "department", "spellcheck": "false"}
        ),
    )
    type = forms.ChoiceField(
        choices=choices_of(PropertyType),
        initial="text",
        widget=forms.Select({"aria-label": "Type"}),
    )
    crawled = WordsField(
        required=False,
        widget=forms.Textarea(
            {"aria-label": "Crawled properties", "rows": 2, "class": "code", "spellcheck": "false"}
        ),
    )

    def __init__(
        self, *args: Any, source: ContentSource, saved: Collection[str] = BUILT_IN, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.source, self.saved = source, saved
        self.fields["name"].disabled = self.fields["type"].disabled = (
            self.initial.get("name") in BUILT_IN
        )

    def clean_name(self) -> str:
        name = self.cleaned_data["name"].lower()
        if name and not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name):
            raise ValidationError("A name is plain letters and digits, with _ between words.")
        if name in _RESERVED:
            raise ValidationError(f"Outputs use the name “{name}” themselves. Choose another.")
        return name

    def clean_crawled(self) -> tuple[str, ...]:
        parts = (part for word in self.cleaned_data["crawled"] for part in word.lower().split(","))
        names = tuple(dict.fromkeys(filter(None, parts)))
        if unknown := [name for name in names if not name.startswith(PREFIXES)]:
            raise ValidationError(
                f"“{unknown[0][:60]}” should start with one of: {' '.join(PREFIXES)}"
            )
        return names

    def clean(self) -> None:
        data = self.cleaned_data
        if self.errors:
            return
        if not data["crawled"]:
            if data["name"] and data["name"] not in self.saved:
                self.add_error("crawled", "Give at least one crawled property, such as meta:team.")
            return
        others = ManagedProperty.objects.filter(name=data["name"]).exclude(source=self.source.pk)
        if not data["name"]:
            self.add_error("name", "Give it a name.")
        elif other := others.exclude(type=data["type"]).first():
            self.add_error(
                "type", f"In the source “{other.source}” it is of the type {other.type}."
            )


class SelectorsForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = ContentSource
        fields = ["property_selectors"]
        widgets = {
            "property_selectors": forms.Textarea(
                {"rows": 2, "class": "code", "spellcheck": "false"}
            )
        }


class PropertiesEditor:
    def __init__(self, data: QueryDict | None, source: ContentSource) -> None:
        self.source = source
        self.saved = with_defaults(row.mapping() for row in source.properties.all())
        initial = [{**m._asdict(), "crawled": " ".join(m.crawled)} for m in self.saved]
        of_the_source = {"source": source, "saved": {mapping.name for mapping in self.saved}}
        self.rows = forms.formset_factory(PropertyForm, RowSet, extra=2)(
            data, initial=initial, form_kwargs=of_the_source
        )
        self.selectors = SelectorsForm(data, instance=source)

    def is_valid(self) -> bool:
        if not all([self.rows.is_valid(), self.selectors.is_valid()]):
            return False
        self.mappings: dict[str, PropertyMapping] = {}
        for row in self.rows:
            data = row.cleaned_data
            if not (data.get("crawled") or data.get("name") in BUILT_IN):
                continue
            if data["name"] in self.mappings:
                row.add_error("name", "Another property has this name.")
                return False
            self.mappings[data["name"]] = PropertyMapping(**data)
        return True

    def apply(self) -> None:
        """For use inside `sources.editing`."""
        self.source.save(update_fields=["property_selectors"])
        set_properties(self.source, self.mappings.values())


def set_properties(source: ContentSource, mappings: Iterable[PropertyMapping]) -> None:
    """For use inside `sources.editing`."""
    source.properties.all().delete()
    for name, kind, crawled in mappings:
        if (name, kind, crawled) != BUILT_IN.get(name):
            source.properties.create(name=name, type=kind, crawled=list(crawled))
