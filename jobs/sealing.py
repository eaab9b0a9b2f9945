"""Encrypting what is stored, with a key that is derived from the secret key."""

import base64
import json
from collections.abc import Mapping
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


def sealed(values: Mapping[str, Any], secret_key: str | None = None) -> str:
    return _cipher(secret_key).encrypt(json.dumps(values).encode()).decode() if values else ""


def unsealed(text: str, secret_key: str | None = None) -> dict[str, Any] | None:
    """None if it was sealed under another secret key."""
    try:
        return json.loads(_cipher(secret_key).decrypt(text)) if text else {}
    except InvalidToken:
        return None


def _cipher(secret_key: str | None) -> Fernet:
    key = salted_hmac("crawladmin.secrets", "fernet", secret_key, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
