"""The settings of a source that reads shares."""

import re
from enum import StrEnum
from importlib.util import find_spec
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from jobs.connectors.folder.open_as import OpenAs
from jobs.fields import Secret, Text
from jobs.policy.access.windows import EVERYONE

KERBEROS = "kerberos"
NO_KERBEROS = (
    "Kerberos is not installed. On every machine that crawls, run "
    "“.venv/bin/pip install -e '.[kerberos]'” in crawladmin’s checkout, and restart crawladmin."
)
_A_READER = r"(?i:everyone|S-1-\d{1,9}(?:-\d{1,10}){1,15})"


class Traverse(StrEnum):
    AUTO = "auto"
    NEEDED = "needed"
    BYPASSED = "bypassed"


def has_kerberos() -> bool:
    return all(map(find_spec, ("gssapi", "krb5")))


def sids_in(share_readers: str) -> list[str]:
    words = re.findall(r"[^\s,]+", share_readers.upper())
    return [EVERYONE if word == "EVERYONE" else word for word in words]


def _check_installed(protocol: Any) -> None:
    if protocol == KERBEROS and not has_kerberos():
        raise ValidationError(NO_KERBEROS)


def _check_numbers(share_readers: str) -> None:
    if any(int(number) >= 2**32 for number in re.findall(r"\d{1,10}", share_readers)):
        raise ValidationError("A number in one of these SIDs is too large.")


SETTINGS: dict[str, forms.Field] = {
    "user": Text(
        "User name",
        "An account that may read the files, as CORP\\crawler or crawler@corp.example.com",
        r"(?:[^\\/@]+\\)?[^\\/@]+|[^\\/@]+@[^\\/@]+",
    ),
    "password": Secret("Password", required=True),
    "authentication": forms.ChoiceField(
        label="Authentication",
        choices=[("ntlm", "NTLM"), (KERBEROS, "Kerberos")],
        initial="ntlm",
        validators=[_check_installed],
    ),
    "traverse": forms.ChoiceField(
        label="Rights on the folders above a file",
        help_text="Windows lets people open a file without them. Samba does not.",
        choices=[
            (Traverse.AUTO.value, "Needed, unless the server is Windows"),
            (Traverse.NEEDED.value, "Needed"),
            (Traverse.BYPASSED.value, "Not needed"),
        ],
        initial=Traverse.AUTO.value,
    ),
    "share_readers": Text(
        "Who may use the share",
        "SIDs separated by commas, or Everyone. Leave it empty, unless the account may not read "
        "the share’s permissions, or Samba limits the share with “valid users”.",
        rf"{_A_READER}(?:[\s,]+{_A_READER})*",
        initial="",
        required=False,
    ),
    "open_as": OpenAs(),
}
SETTINGS["share_readers"].validators.append(_check_numbers)
