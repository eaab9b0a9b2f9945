from operator import attrgetter

import pytest
from django.contrib.auth.models import User

from jobs.store import keyset


@pytest.fixture
def users(db):
    return User.objects.bulk_create(User(username=str(n), last_name=str(n % 2)) for n in range(4))


@pytest.mark.parametrize(("order", "step"), [("pk", 1), ("-pk", -1)])
def test_a_full_last_page_promises_no_other(users, order, step):
    read, expected = keyset.reader(User.objects.all(), order), users[::step]
    assert keyset.page(read, None, 2) == (expected[:2], expected[1].pk)
    assert keyset.page(read, expected[1].pk, 2) == (expected[2:], None)


def test_no_row_is_skipped_when_an_earlier_one_goes(users):
    chunks = keyset.value_chunks(User.objects.all(), ("pk", "username"), 3)
    assert [name for _, name in next(chunks)] == ["0", "1", "2"]
    users[0].delete()
    assert list(chunks) == [[(users[3].pk, "3")]]


def test_rows_of_equal_rank_come_once_each(users):
    read = keyset.ranked_reader(User.objects.all(), "last_name")
    chunks = keyset.chunks(read, 1, attrgetter("last_name", "pk"))
    assert [user.username for (user,) in chunks] == ["3", "1", "2", "0"]
