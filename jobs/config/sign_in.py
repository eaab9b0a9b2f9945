"""The settings of the directory and of the sign-in provider, as plain values."""

from datetime import datetime
from typing import Any

from jobs.config.values import KEPT, Given, SecretValue, Values, check, fields_of
from jobs.engine.people import company_setup
from jobs.forms.sign_in import FORMS
from jobs.models import Directory, Provider
from jobs.sealing import unsealed

SECTIONS: dict[str, Any] = {"directory": Directory, "provider": Provider}


def describe(service: Directory | Provider) -> Values:
    secret = (unsealed(service.sealed_secrets) or {}).get(service.SECRET)
    return _settings(service) | {service.SECRET: SecretValue(secret) if secret else ""}


def save(service: Directory | Provider, given: Given, now: datetime) -> None:
    """Raises Invalid."""
    data = _settings(service) | {key: value for key, value in given.items() if value != KEPT}
    check(FORMS[type(service)](data, service, removes_secret=given.get(service.SECRET) == ""))
    company_setup.save(service, now)


def _settings(service: Directory | Provider) -> Values:
    return fields_of(service, *FORMS[type(service)]._meta.fields or ())
