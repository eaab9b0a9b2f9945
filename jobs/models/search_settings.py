"""What an administrator sets for the built-in search."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models


class SearchSettings(models.Model):
    """A single row: who may use the search besides those who sign in to it."""

    open_to_visitors = models.BooleanField(
        "open the search to visitors",
        default=False,
        help_text="Anyone who can reach crawladmin may then search without signing in, on the page "
        "and through the API. They find only the sources whose audience is everyone.",
    )
    # Origins, such as https://intranet.example.com.
    sites = models.JSONField(default=list, blank=True)
    searches_a_minute = models.PositiveIntegerField(
        default=60,
        validators=[MinValueValidator(1), MaxValueValidator(100_000)],
        help_text="For each visitor’s address, and for each user of those sites. "
        "Five times as many suggestions are allowed.",
    )

    class Meta:
        verbose_name = verbose_name_plural = "search settings"

    def __str__(self) -> str:
        return "Search settings"

    @classmethod
    def current(cls) -> "SearchSettings":
        return cls.objects.first() or cls(pk=1)


class SynonymList(models.Model):
    """A single row. Each of its groups is a list of words or phrases that mean the same."""

    groups = models.JSONField(default=list, blank=True)

    class Meta:
        verbose_name = verbose_name_plural = "synonyms"

    def __str__(self) -> str:
        return "Synonyms"

    @classmethod
    def current(cls) -> "SynonymList":
        return cls.objects.first() or cls(pk=1)


class PromotedResult(models.Model):
    """A result that stands above the hits of certain queries. See `engine.search.promotions`."""

    queries = models.JSONField(default=list)
    # The `query_key` of each query, with a new line before and after it.
    triggers = models.TextField(editable=False)
    title = models.CharField(max_length=200)
    address = models.CharField(max_length=600, unique=True)
    description = models.CharField(max_length=500, blank=True)
    for_visitors = models.BooleanField(
        "show it to visitors too",
        default=False,
        help_text="This counts only for an address outside all content sources. "
        "Any other is shown to whoever may find its document.",
    )
    # If its source is deleted, the result must not become one that everybody is shown.
    was_in_a_source = models.BooleanField(default=False, editable=False)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.title
