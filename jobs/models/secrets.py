"""Which secret key the stored secrets are encrypted with."""

from django.db import models


class KeyRecord(models.Model):
    """A single row: which secret key the stored secrets are encrypted with.

    See `engine.system.secret_key`.
    """

    fingerprint = models.CharField(max_length=32)

    def __str__(self) -> str:
        return self.fingerprint
