from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.policy.common.durations import DurationError, as_typed, exactly, parse_duration, roughly


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90", 5400),
        ("90 min", 5400),
        ("1h30m", 5400),
        ("1h30", 5400),
        (" 1 Hour, 30 Minutes ", 5400),
        ("1 hour and 30 mins.", 5400),
        ("1.5h", 5400),
        ("1,5\u00a0h", 5400),
        ("1,440", 86400),
        ("2 days", 172800),
        ("1w", 604800),
        ("3s", 3),
    ],
)
def test_lengths_are_read_as_people_type_them(text, seconds):
    assert parse_duration(text, "minutes") == timedelta(seconds=seconds)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("90", "needs a unit. Write it like 90s"),
        ("soon", "is not a length of time"),
        ("-5m", "is not a length of time"),
        ("1:30", "is not a length of time"),
        ("3 months", "Use weeks, days"),
        ("30m 1h", "largest first"),
        ("0s", "between 1 second"),
        ("9" * 60 + "d", "and 10 years"),
    ],
)
def test_what_is_no_length_is_refused_with_its_cause(text, cause):
    with pytest.raises(DurationError, match=cause):
        parse_duration(text)


@given(st.integers(1, 3650 * 86400), st.sampled_from(["minutes", "days"]))
def test_a_shown_length_is_read_back_unchanged(seconds, unit):
    length = timedelta(seconds=seconds)
    assert parse_duration(as_typed(length, unit), unit) == parse_duration(exactly(length)) == length


@pytest.mark.parametrize(
    ("seconds", "text"), [(0, "under 1 s"), (725, "12 min"), (12000, "3 h 20 min"), (3605, "1 h")]
)
def test_a_rough_length_has_two_units_at_most(seconds, text):
    assert roughly(timedelta(seconds=seconds)) == text
