from datetime import datetime

from django import forms
from django.db import transaction

from jobs.config.values import KEPT, Given, SecretValue, Values, check, fields_of, invalid, under
from jobs.engine.delivery import output_secrets
from jobs.engine.manage import outputs
from jobs.forms.output import OutputForm, as_lines
from jobs.models import Output
from jobs.outputs import fields, kind_named, kinds


def describe(output: Output) -> Values:
    kind, secrets = kind_named(output.kind), output_secrets.of(output)
    values = fields_of(output, "name", "kind")
    for name, field in kind.settings.items():
        usual = "" if field.initial is None or isinstance(field, fields.Secret) else field.initial
        values[name] = output.settings.get(name, usual)
        if secret := secrets.get(name):
            shown = field.shown(secret) if isinstance(field, fields.Secret) else ""
            values[name] = SecretValue(secret, shown)
    values |= {"authority": output.authority} if kind.uses_tls else {}
    values |= (
        {} if output.is_built_in else {"field_names": dict(sorted(output.field_names.items()))}
    )
    values |= fields_of(output, "batch_documents", "batch_mb")
    return values | (fields_of(output, "audit_every", "repairs") if kind.can_audit() else {})


@transaction.atomic
def save(output: Output, given: Given, is_trusted: bool, now: datetime) -> list[str]:
    """Returns what follows from it. Raises Invalid."""
    from jobs.config import schemas  # the history describes outputs, and has no need of pydantic

    if output.pk is None:
        output.kind = given.get("kind", "")
        if output.kind not in (
            addable := [k for k, kind in kinds().items() if not kind.uses_database]
        ):
            raise invalid("kind", f"Give one of: {', '.join(addable)}.")
    if given.get("kind", output.kind) != output.kind:
        raise invalid("kind", f"It is {output.kind}, and cannot change. Add another output.")
    before, own = describe(output), kind_named(output.kind).settings
    if unknown := [key for key in given if key not in before]:
        raise invalid(unknown[0], schemas.unknown_key(unknown[0], list(before)))
    values = before | dict(given)
    for name in own.keys() & given.keys():
        with under(name):
            is_switch = isinstance(own[name], forms.BooleanField)
            value = str(given[name]) if isinstance(given[name], int | float) else given[name]
            values[name] = schemas.read(bool if is_switch else schemas.Text, value)
    stored = [name for name, value in before.items() if isinstance(value, SecretValue)]
    data = values | {"field_names": as_lines(values.get("field_names", {}))}
    data |= {
        name: "" for name in own if isinstance(values[name], SecretValue) or values[name] == KEPT
    }
    data["forget"] = [name for name in stored if not values[name]]
    if needed := [name for name in data["forget"] if own[name].required]:
        raise invalid(needed[0], "It is needed.")
    check(OutputForm(data, output, is_trusted))
    return ["Every document is sent to it again."] if outputs.save(output, now) else []
