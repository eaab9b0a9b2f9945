from django.db import models


class Survey(models.Model):
    """A continuous job's estimated freshness, and the plan for its budget.

    See `engine.documents.freshness_estimate`.
    """

    job = models.OneToOneField("Job", models.CASCADE, primary_key=True, related_name="survey")
    # It holds for these intervals and this budget alone.
    terms = models.CharField(max_length=200)
    due_at = models.DateTimeField()
    # How many there were when all last got their next checks.
    documents = models.BigIntegerField()
    price = models.FloatField()
    expected = models.JSONField()
    has_evidence = models.BooleanField()
    checks = models.FloatField("checks a day")
    freshness = models.FloatField()
    curve = models.JSONField()

    def __str__(self) -> str:
        return f"The survey of {self.job}"
