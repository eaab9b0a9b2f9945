"""What a page's lost links would cut off, against a plain search."""

import random

import pytest
from django.db import transaction
from django.utils import timezone

from jobs.store import links, unreachable_counts
from tests.site import html


def reached(graph, most_depth):
    found = edge = {"/"}
    for _ in range(most_depth or len(graph)):
        edge = {child for page in edge for child in graph[page]} - found
        found = found | edge
    return found


@pytest.mark.parametrize("most_depth", [None, 4])
def test_it_counts_what_a_plain_search_no_longer_reaches(crawled, most_depth):
    dice, paths = random.Random(4), ["/", *(f"/{n}" for n in range(1, 30))]
    graph = {path: dice.sample(paths, 2) for path in paths}
    crawler = crawled({path: html(path, *graph[path]) for path in paths}, max_depth=most_depth)
    before, counted, expected = reached(graph, most_depth), {}, {}
    for path in before:
        page = crawler.document(path)
        with transaction.atomic():
            links.replace({page.pk: links.LinkSet(set(), is_a_page=True)}, timezone.now())
            counted[path] = unreachable_counts.count_below(page.pk, most_depth)
            transaction.set_rollback(True)
        expected[path] = len(before - reached(graph | {path: []}, most_depth))
    assert counted == expected
    assert len(set(expected.values())) > 3
