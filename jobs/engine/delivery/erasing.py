"""Deleting our own rows of an output that was deleted."""

from jobs.models import Delivery, Difference, Output
from jobs.store import db_clock, deliveries, vectors

_AT_ONCE = 5000


def erase_some(output: Output) -> None:
    """Deletes a chunk of the rows, and the output itself once none is left."""
    differences = Difference.objects.filter(audit__output=output)
    if rows := dict(deliveries.of_output(output.pk).values_list("id", "key")[:_AT_ONCE]):
        vectors.release(output.pk, rows.values(), db_clock.now())
        Delivery.objects.filter(id__among=rows).delete()
    elif ids := list(differences.values_list("id", flat=True)[:_AT_ONCE]):
        Difference.objects.filter(id__among=ids).delete()
    else:
        output.delete()
