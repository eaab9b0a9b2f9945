"""What several models share."""

import json
from enum import Enum
from typing import Any

from django.db import models

from jobs.policy.common.compression import compressed, decompressed


def choices_of(enum: type[Enum]) -> list[tuple[Any, str]]:
    return [(member.value, member.name.replace("_", " ").capitalize()) for member in enum]


class IntegerListField(models.Field):  # type: ignore[type-arg]
    """An array on PostgreSQL, and JSON on SQLite."""

    def db_type(self, connection: Any) -> str:
        return "text" if connection.vendor == "sqlite" else "bigint[]"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str:
        listed = json.dumps(list(value), separators=(",", ":"))
        return listed if connection.vendor == "sqlite" else f"{{{listed[1:-1]}}}"

    def from_db_value(self, value: Any, *_: Any) -> list[int]:
        return json.loads(value) if isinstance(value, str) else value


class CompressedTextField(models.TextField):  # type: ignore[type-arg]
    """SQLite gets a long text as a compressed blob. PostgreSQL compresses long texts by itself.

    So SQL cannot look into such a text. It can still test for an empty one.
    """

    def get_db_prep_save(self, value: Any, connection: Any) -> Any:
        if isinstance(value, str) and connection.vendor == "sqlite":
            return compressed(value)
        return super().get_db_prep_save(value, connection)

    def from_db_value(self, value: str | bytes | None, *_: Any) -> str | None:
        return None if value is None else decompressed(value)


class Leased(models.Model):
    """Worked on by one process at a time. See `store.leases`."""

    lease_token = models.CharField(max_length=32, blank=True, editable=False)
    lease_machine = models.CharField(max_length=300, blank=True, editable=False)
    lease_pid = models.IntegerField(null=True, editable=False)
    lease_until = models.DateTimeField(null=True, editable=False)

    class Meta:
        abstract = True
