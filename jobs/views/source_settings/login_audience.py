"""The Login tab's question: who may find what the login reads."""

from typing import Any

from django import forms

from jobs.config import audiences
from jobs.config.source_validation import validate
from jobs.config.values import Invalid, Values
from jobs.forms.source_settings import AUDIENCE_KEYS, SettingsForm
from jobs.models import ContentSource
from jobs.policy.access.audience import Audience


class LoginAudienceForm(SettingsForm, forms.Form):
    def __init__(self, source: ContentSource, data: Any = None) -> None:
        super().__init__(data)
        self.add_settings(audiences.as_stored(source), AUDIENCE_KEYS)
        self.offer_audiences()
        self.is_for_everyone = self.source.audience == Audience.EVERYONE
        self.was_open = self.is_for_everyone and not self.source.has_credentials
        if self.was_open:  # that was chosen for what a stranger can read
            self.initial["audience"] = ""
        self._columns: Values = {}

    def answer(self) -> Values:
        """Nothing if the choice is left as it was shown, so that `ask_again` decides."""
        values = self.values()
        is_untouched = values["audience"] == self.initial["audience"]
        return {} if is_untouched and "readers" not in values else values

    def clean(self) -> None:
        try:
            self._columns = validate(self.source, self.answer()).columns
        except Invalid as error:
            self.show(error.problems)

    def apply(self) -> None:
        """For use inside `sources.editing`, after the login is saved."""
        if chosen := {key: self._columns[key] for key in AUDIENCE_KEYS if key in self._columns}:
            ContentSource.objects.filter(pk=self.source.pk).update(**chosen)
        else:
            audiences.ask_again(self.source)
