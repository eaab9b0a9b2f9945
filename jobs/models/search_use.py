"""Counts of how the built-in search is used. Neither table says who searched."""

from django.db import models


class QueryCount(models.Model):
    """How often one query was searched for on one day. See `engine.search.query_log`."""

    day = models.DateField()
    by_visitors = models.BooleanField()
    query = models.CharField(max_length=200)
    searches = models.PositiveBigIntegerField(default=0)
    # Of those, the searches without any result, and those whose hits all lacked a word.
    found_nothing = models.PositiveBigIntegerField(default=0)
    found_partly = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["day", "by_visitors", "query"], name="one_count_a_query_and_day"
            )
        ]

    def __str__(self) -> str:
        return self.query


class RequestCount(models.Model):
    """One counter of the search's rate limit. See `store.request_counts`."""

    slot = models.IntegerField(unique=True)
    minute = models.BigIntegerField()
    requests = models.BigIntegerField()

    def __str__(self) -> str:
        return f"Counter {self.slot}"
