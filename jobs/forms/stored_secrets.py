"""What the secret settings of sources and of outputs share. A stored secret is never shown."""

from collections.abc import Mapping

from django import forms

from jobs.fields import Secret


def forget_field() -> forms.MultipleChoiceField:
    """The checkboxes that remove stored secrets. `offer_to_keep` gives them their choices."""
    return forms.MultipleChoiceField(
        label="Remove", required=False, widget=forms.CheckboxSelectMultiple
    )


def offer_to_keep(form: forms.BaseForm, stored: Mapping[str, str]) -> None:
    """Lets the field of each stored secret stay empty, which keeps the secret."""
    kept = {name: form.fields[name] for name in stored if name in form.fields}
    form.fields["forget"].choices = [  # type: ignore[attr-defined]
        (name, f"the stored {str(field.label).lower()}")
        for name, field in kept.items()
        if not field.required
    ]
    for name, field in kept.items():
        field.required = False
        shown = field.shown(stored[name]) if isinstance(field, Secret) else ""
        told = f"Stored: {shown} Type" if shown else "Stored. Type"
        field.widget.attrs["placeholder"] = f"{told} to replace."


def secret_changes(form: forms.BaseForm, declared: Mapping[str, forms.Field]) -> dict[str, str]:
    """The secrets that were typed, and "" for each that is to be removed. The others are kept."""
    data = form.cleaned_data
    typed = {n: data[n] for n, field in declared.items() if isinstance(field, Secret) and n in data}
    return dict.fromkeys(data.get("forget", ()), "") | {n: v for n, v in typed.items() if v}


def destination(address: str) -> str:
    """The scheme and the server of an address. A secret is stored for these, and for no others."""
    return "/".join(address.split("/", 3)[:3])


def ask_again(field: forms.Field) -> str:
    """The error for a stored secret that an edit would send to a new server."""
    advice = "" if field.required else ", or remove it"
    return f"It was stored for another server. Give it again{advice}."
