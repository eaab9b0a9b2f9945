"""A source's managed properties, as YAML and the API give them."""

from collections.abc import Sequence

from jobs.config.values import Given, check, invalid, under
from jobs.forms.properties import PropertyForm
from jobs.models import ContentSource
from jobs.policy.content.properties import BUILT_IN, PropertyMapping


def clean(source: ContentSource, entries: Sequence[Given]) -> list[PropertyMapping]:
    """Raises Invalid."""
    found: dict[str, PropertyMapping] = {}
    for number, given in enumerate(entries):
        usual = BUILT_IN.get(given["name"].strip().lower())
        form = PropertyForm({"type": usual.type if usual else "text", **given}, source=source)
        with under(number):
            check(form)
            mapping = PropertyMapping(**form.cleaned_data)
            if usual and mapping.type != usual.type:
                raise invalid("type", f"This built-in property is of the type {usual.type}.")
            if found.setdefault(mapping.name, mapping) is not mapping:
                raise invalid("name", "Another property has this name.")
    return list(found.values())
