from django.db import models


class ClockReading(models.Model):
    """One row: a recent time, by which a clock that is set back shows.

    See `engine.lifecycle.clock_steps`.
    """

    at = models.DateTimeField()
    # When to look again for times that were written by the clock as it was.
    second_look_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"The clock at {self.at:%Y-%m-%d %H:%M:%S} UTC"
