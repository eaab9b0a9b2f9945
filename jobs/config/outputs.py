from datetime import datetime

from django.db import transaction

from jobs.config import embeddings, kind_settings
from jobs.config.values import (
    Given,
    SecretValue,
    Values,
    fields_of,
    invalid,
    under,
    unknown_key,
    without_kept,
)
from jobs.engine.delivery import output_secrets
from jobs.engine.manage import outputs
from jobs.forms.output import OutputForm
from jobs.models import Output
from jobs.models.output import EMBEDDING_TOKEN, Restricted
from jobs.outputs import kind_named, kinds


def describe(output: Output) -> Values:
    kind, secrets = kind_named(output.kind), output_secrets.of(output)
    values = fields_of(output, "name", "kind")
    values |= kind_settings.describe(kind.settings, output.settings, secrets)
    values |= {"authority": output.authority} if kind.uses_tls else {}
    if not output.is_built_in:
        values |= {"field_names": dict(sorted(output.field_names.items()))}
        values |= fields_of(output, "markdown", "restricted")
    values |= embeddings.describe(output, secrets)
    values |= fields_of(output, "batch_documents", "batch_mb")
    return values | (fields_of(output, "audit_every", "repairs") if kind.can_audit() else {})


@transaction.atomic
def save(output: Output, given: Given, is_trusted: bool, now: datetime) -> list[str]:
    """Returns what follows from it. Raises Invalid."""
    if output.pk is None:
        output.kind = given.get("kind", "")
        if output.kind not in (
            addable := [k for k, kind in kinds().items() if not kind.uses_database]
        ):
            raise invalid("kind", f"Give one of: {', '.join(addable)}.")
        output.passages = kind_named(output.kind).prefers_passages
    if given.get("kind", output.kind) != output.kind:
        raise invalid("kind", f"It is {output.kind}, and cannot change. Add another output.")
    before, own = describe(output), kind_named(output.kind).settings
    given = embeddings.applicable(output, given)
    if unknown := [key for key in given if key not in before]:
        raise invalid(unknown[0], unknown_key(unknown[0], list(before)))
    values = before | dict(given)
    if given.get("restricted") == Restricted.UNDECIDED:  # from a dump; it makes no decision
        values["restricted"] = before["restricted"]
    for name in own.keys() & given.keys():
        with under(name):
            values[name] = kind_settings.typed(own[name], given[name])
    values = embeddings.flattened(values, before, given)
    stored = [name for name, value in before.items() if isinstance(value, SecretValue)]
    removed = [name for name in stored if not values[name]]
    if needed := [name for name in removed if own[name].required]:
        raise invalid(needed[0], "It is needed.")
    removed += [EMBEDDING_TOKEN] if values.get(EMBEDDING_TOKEN) == "" else []
    typed = without_kept(values, [*own, EMBEDDING_TOKEN])
    embeddings.check(OutputForm(typed, output, is_trusted, removed))
    return outputs.save(output, now)
