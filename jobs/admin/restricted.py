"""The one setting of an output that can be edited here: whether it gets restricted documents."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest

from jobs import tasks
from jobs.admin.base import EngineOwned
from jobs.admin.sources import Versioned
from jobs.config import outputs as settings_of
from jobs.config.values import Invalid
from jobs.forms.output import offer_restricted
from jobs.models import Output
from jobs.store import db_clock
from jobs.views.editing import recording


class RestrictedForm(Versioned):
    class Meta:
        model = Output
        fields = ["restricted"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "restricted" in self.fields:
            offer_restricted(self.fields["restricted"], self.instance)

    def clean(self) -> None:
        """Saves as a trial, so that the setting is checked together with the output's others."""
        self.check_version()
        try:
            with transaction.atomic():
                self.store(Output.objects.get(pk=self.instance.pk))
                transaction.set_rollback(True)
        except Invalid as error:
            raise ValidationError(error.problems[0].message) from None

    def store(self, output: Output) -> None:
        given = {"restricted": self.cleaned_data.get("restricted", "")}
        settings_of.save(output, given, False, db_clock.now())


class RestrictedAdmin(EngineOwned):
    form = RestrictedForm

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        is_fixed = obj is not None and (obj.is_built_in or obj.deleting)
        return not is_fixed and super().has_change_permission(request, obj)

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        setting = [] if obj and obj.is_built_in else ["restricted"]
        version = ["version"] if self.has_change_permission(request, obj) else []
        return self.open_to(request, [*self.readonly_fields, *setting, *version])

    def save_model(self, request: HttpRequest, obj: Output, form: Any, change: bool) -> None:
        with recording(request, stored := Output.objects.get(pk=obj.pk)):
            form.store(stored)
        transaction.on_commit(tasks.wake)
