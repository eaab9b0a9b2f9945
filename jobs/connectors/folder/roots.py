"""The folders whose files an administrator may name without having a shell."""

from pathlib import Path

from django.conf import settings

from jobs.policy.addresses.urls import AddressError
from jobs.policy.common.text import one_line


def check_under_a_root(path: Path) -> None:
    """`path` has no links in it. Raises AddressError."""
    if not any(path.is_relative_to(root.resolve()) for root in settings.FILE_ROOTS):
        roots = ", ".join(map(str, settings.FILE_ROOTS)) or "none yet"
        raise AddressError(
            f"{one_line(str(path))} is not under an allowed root ({roots}). Add one to "
            "CRAWLADMIN_FILE_ROOTS, and restart crawladmin."
        )
