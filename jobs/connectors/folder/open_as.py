"""The setting “Address that people open”, which folders and shares have."""

from typing import Any

from django.core.exceptions import ValidationError

from jobs.connectors.folder import paths
from jobs.fields import Text
from jobs.policy.addresses.urls import AddressError


class OpenAs(Text):
    """It is stored as an address prefix, and shown as typed."""

    def __init__(self) -> None:
        super().__init__(
            "Address that people open",
            "Takes the folder’s place in search results, such as \\\\files\\share or "
            "https://files.example.com/share/",
            initial="",
            required=False,
        )

    def prepare_value(self, value: Any) -> Any:
        return paths.as_typed(value) if value else value

    def to_python(self, value: Any) -> str:
        try:
            return paths.typed_open_as(typed) if (typed := super().to_python(value)) else ""
        except AddressError as error:
            raise ValidationError(str(error)) from None
