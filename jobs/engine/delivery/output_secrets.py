"""Reading an output's secrets, and hiding them and its settings in messages about it."""

import base64
from typing import Any

from jobs.models import Output
from jobs.outputs import kind_named
from jobs.outputs.base import CREDENTIALS_REFUSED, PROXY_REFUSES, Down, Refused
from jobs.outputs.fields import Secret, SecretAddress
from jobs.policy.common import masking
from jobs.policy.common.text import one_line
from jobs.sealing import sealed, unsealed

_LONGEST_REASON = 1000


def of(output: Output) -> dict[str, str]:
    """The output's secrets by name, without any that cannot be decrypted."""
    return _not_sealed(output) | (unsealed(output.sealed_secrets) or {})


def _not_sealed(output: Output) -> dict[str, str]:
    """Secrets that are stored as plain settings, from before the kind declared them secret."""
    declared = kind_named(output.kind).settings
    return {n: v for n, v in output.settings.items() if v and isinstance(declared.get(n), Secret)}


def sealing(output: Output) -> dict[str, Any]:
    """The column values that would encrypt the secrets stored as plain settings, if any."""
    if not (plain := _not_sealed(output)) or unsealed(output.sealed_secrets) is None:
        return {}
    settings = {name: value for name, value in output.settings.items() if name not in plain}
    return {"settings": settings, "sealed_secrets": sealed(of(output))}


def shown_settings(output: Output) -> list[tuple[str, str]]:
    """The labels and values that an administrator may read. Nobody else may read any."""
    values, shown = output.settings | of(output), []
    for name, field in kind_named(output.kind).settings.items():
        if isinstance(value := values.get(name), str):
            value = field.shown(value) if value and isinstance(field, Secret) else value
            shown += [(str(field.label), value)] if value else []
    embedding = {
        "Embedding model": output.embedding_model,
        "Embedding server": output.embedding_url,
    }
    return shown + [(label, value) for label, value in embedding.items() if value]


def without_secrets(text: str, output: Output) -> str:
    """The text with secrets hidden. It may still hold settings: for administrators and the log."""
    secrets, declared, hidden = of(output), kind_named(output.kind).settings, []
    for name, value in secrets.items():
        field = declared.get(name)
        hidden += field.secret_parts(value) if isinstance(field, SecretAddress) else [value]
    for user, password in (("user", "password"), ("proxy_user", "proxy_password")):
        if password in secrets:  # as Basic authentication sends it
            pair = f"{output.settings.get(user, '')}:{secrets[password]}"
            hidden.append(base64.b64encode(pair.encode(errors="replace")).decode())
    return masking.without_secrets(text, hidden, own=(CREDENTIALS_REFUSED, PROXY_REFUSES))


def without_settings(text: str, output: Output) -> str:
    labels = {value: label.lower() for label, value in shown_settings(output)}
    return masking.without_settings(text, labels)


def full_reason(error: Exception, output: Output) -> str:
    """The error's reason without secrets. It may hold settings: for administrators and the log."""
    is_worded = isinstance(error, Down | Refused | OSError)
    text = str(error) if is_worded else f"It ended in an unexpected {error!r}."
    text = without_secrets(text[: 10 * _LONGEST_REASON], output)
    return one_line(text)[:_LONGEST_REASON] or type(error).__name__


def reason_of(error: Exception, output: Output) -> str:
    """The error's reason without secrets or settings. Every role may read it, so it is stored."""
    return without_settings(full_reason(error, output), output)
