from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.models import Crawl, Document, Job
from jobs.store import prepared
from tests.site import fan


def test_each_call_gets_what_the_orm_would_give(crawled):
    def checked(job_id, but, before):
        found = Document.objects.filter(checked_at__lt=before).exclude(id__among=but)
        found = found if job_id is None else found.filter(job=job_id)
        return found.order_by("id").values_list("address", "checked_at", "indexed", "job__census")

    first, second = crawled(fan(1)), crawled(fan(2))
    rows, count, exists = prepared.rows(checked), prepared.count(checked), prepared.exists(checked)
    now, home, sizes = timezone.now(), second.document("/").pk, []
    for arguments in (
        (first.job_id, [], now),
        (second.job_id, [], now),
        (second.job_id, [home], now),
        (None, [], now),
        (None, [], now - timedelta(days=1)),
    ):
        expected = list(checked(*arguments))
        assert (rows(*arguments), exists(*arguments)) == (expected, bool(expected))
        sizes.append(count(*arguments))
    assert sizes == [2, 3, 2, 5, 0]


@pytest.mark.parametrize("model", [Job, Crawl, Document])
def test_an_instance_has_every_value_that_the_orm_would_give(crawled, model):
    def values(row):
        return {field.attname: getattr(row, field.attname) for field in model._meta.fields}

    crawled(fan(1))
    expected = model.objects.latest("pk")
    (found,) = prepared.instances(lambda pk: model.objects.filter(pk=pk))(expected.pk)
    assert values(found) == values(expected)


@pytest.mark.parametrize(
    "build",
    [lambda pk: Job.objects.filter(pk=pk + 1), lambda pk: Job.objects.values_list("pk")[:pk]],
)
def test_a_value_that_is_derived_from_an_argument_is_refused(db, build):
    with pytest.raises(TypeError, match="as they are"):
        prepared.rows(build)(1)
