"""Checking that the secret key is the database's, and re-encrypting secrets with a new key."""

from collections.abc import Iterable, Sequence

from django.apps import apps
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, transaction
from django.utils.crypto import salted_hmac

from jobs.models import KeyRecord
from jobs.sealing import sealed, unsealed


def fingerprint(secret_key: str) -> str:
    return salted_hmac("crawladmin.keys", "id", secret_key, algorithm="sha256").hexdigest()[:12]


def recorded(using: str = DEFAULT_DB_ALIAS) -> str:
    """The fingerprint of the database's key. A new database takes the first key that asks."""
    ours = {"fingerprint": fingerprint(settings.SECRET_KEY)}
    return KeyRecord.objects.using(using).get_or_create(pk=1, defaults=ours)[0].fingerprint


def among(candidates: Iterable[str], wanted: str) -> str | None:
    return next((key for key in candidates if fingerprint(key) == wanted), None)


def reseal(known: Sequence[str], new: str, using: str = DEFAULT_DB_ALIAS) -> int:
    """Re-encrypts every stored secret with the key `new`, reading it with any `known` key.

    Returns how many secrets it could not read. Those stay as they are, and a person is asked for
    them when they are needed.
    """
    unread = 0
    with transaction.atomic(using):
        for model in apps.get_app_config("jobs").get_models():
            rows = model._default_manager.using(using)
            for name in (f.name for f in model._meta.fields if f.name.startswith("sealed_")):
                for pk, text in list(rows.exclude(**{name: ""}).values_list("pk", name)):
                    if values := next(filter(None, (unsealed(text, key) for key in known)), None):
                        rows.filter(pk=pk).update(**{name: sealed(values, new)})
                    unread += not values
        KeyRecord.objects.using(using).update_or_create(
            pk=1, defaults={"fingerprint": fingerprint(new)}
        )
    return unread
