"""A crawl's rate, from a few recent samples of its count."""

from datetime import datetime

WINDOW_SECONDS = 20

Samples = list[list[float]]


def sampled(samples: Samples, count: int, now: datetime) -> Samples:
    """Adds the newest count to the samples, and drops those that are no longer needed.

    About one a second is kept, and one from before the window, so that the whole window is covered.
    """
    moment = now.timestamp()
    if len(samples) > 1 and samples[-1][0] - samples[-2][0] < 1:
        samples = samples[:-1]
    while len(samples) > 1 and samples[1][0] < moment - WINDOW_SECONDS:
        samples = samples[1:]
    return [*samples, [moment, count]]


def rate(samples: Samples, now: datetime) -> float:
    """Documents a second, lately."""
    if len(samples) < 2 or now.timestamp() - samples[-1][0] > WINDOW_SECONDS:
        return 0.0
    return (samples[-1][1] - samples[0][1]) / max(now.timestamp() - samples[0][0], 1)
