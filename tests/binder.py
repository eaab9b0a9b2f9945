"""A kind of source with a setting of each supported type. It is never crawled."""

from django import forms

from jobs.connectors.base import Connector, Traits
from jobs.fields import Secret, Server, Text


class Binder(Connector):
    label, schemes, example = "Binder", ("binder",), "binder://box.example.com/"
    traits = Traits(lists_completely=True, is_paced=True)
    settings = {
        "space": Text("Space", "Letters only.", "[a-z]+"),
        "token": Secret("Token"),
        "gateway": Server("Gateway", required=False),
        "page_size": forms.IntegerField(label="Page size", initial=50, min_value=1),
        "patience": forms.FloatField(label="Patience", required=False),
        "with_drafts": forms.BooleanField(label="With drafts", initial=True, required=False),
        "edition": forms.ChoiceField(choices=[("old", "Old"), ("new", "New")], initial="new"),
        "parts": forms.MultipleChoiceField(
            choices=[("pages", "Pages"), ("files", "Files")], required=False
        ),
    }

    @classmethod
    def notices(cls):
        return ["Everyone can find what is in a binder."]
