"""A state machine edits a site and a source, and interleaves batches, steps and interruptions.

HOP_EXAMPLES=10000 runs that many random examples in place of the few seeded ones.
"""

import os
from contextlib import contextmanager
from unittest.mock import patch

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from jobs.engine.core.unit_of_work import working_on
from jobs.engine.documents import hop_counts
from jobs.engine.fetch.save import save_results
from jobs.engine.lifecycle import control
from jobs.engine.manage import sources
from jobs.engine.run import advance, chores, sweep, sweep_chunks
from jobs.models import Chore, ContentSource, Delivery, Document, HostQueue, Job, Propagation
from jobs.models.job import ChoreKind
from jobs.policy.addresses.identity import digest
from jobs.policy.common.job_states import Event
from jobs.policy.content.results import Absent, Answer, Failed, Page, Read, Redirected
from jobs.store import frontier
from tests.crawler import all_links, configure

NODES = [f"http://{server}.test/{n}" for n, server in enumerate("aaaabbbc")]
LINK, REDIRECT = 0, 1

nodes = st.sampled_from(NODES)
link_lists = st.lists(nodes, min_size=1, max_size=3, unique=True).map(lambda links: (LINK, links))
versions = st.one_of(
    link_lists,
    link_lists.map(tuple),  # twice, so that most documents are pages
    nodes.map(lambda target: (REDIRECT, [target])),
    st.sampled_from([(LINK, []), None]),
)
start_lists = st.lists(nodes, min_size=1, max_size=2, unique=True)
limits = st.fixed_dictionaries(
    {
        "max_depth": st.sampled_from([None, 3, 2, 1]),
        "max_redirects": st.sampled_from([None, 1, 0]),
        "max_server_hops": st.sampled_from([None, 2, 1, 0]),
    }
)
modes = st.sampled_from(
    [("accurate", True), ("keep_for_now", True), ("keep_forever", True), ("keep_forever", False)]
)


@contextmanager
def small_steps():
    with (
        patch.object(hop_counts, "STEP_SIZE", 1),
        patch.object(chores, "CHUNK", 3),
        patch.object(sweep_chunks, "CHUNK", 2),
    ):
        yield


def plain_search(starts, edges, limits, excluded):
    """Distances and scope from nothing, by repeating until nothing changes."""

    def admitted(node):
        pairs = zip(distances[node], limits, strict=True)
        return node not in excluded and all(most is None or d <= most for d, most in pairs)

    distances, before = dict.fromkeys(starts, (0, 0, 0)), None
    while distances != before:
        before = dict(distances)
        for parent, child, kind in edges:
            if parent in distances and admitted(parent):
                cost = (kind == LINK, kind == REDIRECT, parent.split("/")[2] != child.split("/")[2])
                offer = tuple(map(sum, zip(distances[parent], cost, strict=True)))
                distances[child] = tuple(map(min, offer, distances.get(child, offer)))
    return distances, set(filter(admitted, distances))


class HopCounts(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.atomic = transaction.atomic()
        self.atomic.__enter__()
        self.failing, self.excluded, self.in_flight = set(), set(), []
        self.mode, self.stores_links = "accurate", True

    def teardown(self):
        transaction.set_rollback(True)
        self.atomic.__exit__(None, None, None)

    @initialize(site=st.tuples(*[versions] * len(NODES)), starts=start_lists, limits=limits)
    def first_crawl(self, site, starts, limits):
        self.site, self.starts = dict(zip(NODES, site, strict=True)), starts
        self.source = ContentSource(crawl_setting="custom", **limits)
        self.job_id = sources.create(self.source, starts, timezone.now()).pk
        self.run_to_the_end()

    @property
    def crawl_id(self):
        return Job.objects.values_list("crawl_id", flat=True).get(pk=self.job_id)

    # The site

    @rule(node=nodes, version=versions)
    def edit_a_page(self, node, version):
        self.site[node] = version

    @rule(changes=st.dictionaries(nodes, versions, min_size=1, max_size=3))
    def edit_pages_and_crawl(self, changes):
        self.site |= changes
        self.crawl_keeps_what_fails()

    @rule(node=nodes)
    def fail_or_recover(self, node):
        self.failing ^= {node}

    # The configuration

    @rule(starts=start_lists)
    def change_start_addresses(self, starts):
        self.starts = starts
        configure(self.source, starts=starts)

    @precondition(lambda self: self.stores_links)
    @rule(limits=limits, at_once=st.booleans())
    def change_limits(self, limits, at_once):
        configure(self.source, staying=0 if at_once else None, **limits)

    @rule(node=nodes)
    def exclude_or_readmit(self, node):
        self.excluded ^= {node}
        configure(self.source, rules=[("exclude", f"{n}$") for n in sorted(self.excluded)])

    @rule(mode=modes)
    def change_mode(self, mode):
        self.mode, self.stores_links = mode
        names = () if self.stores_links else ("max_depth", "max_redirects", "max_server_hops")
        configure(
            self.source, hop_mode=self.mode, store_links=self.stores_links, **dict.fromkeys(names)
        )

    # The workers

    @rule(which=st.sets(nodes, min_size=1), save=st.booleans())
    def fetch(self, which, save):
        """Several batches may be in flight, and be saved after other things have happened."""
        self.ensure_a_crawl()
        while Chore.objects.filter(kind__lte=ChoreKind.QUEUE).exists():
            advance.step(self.job_id, timezone.now())
        taken = {pk for _, results in self.in_flight for pk in results}
        due = frontier.due_documents(self.job_id).filter(address__in=which).exclude(pk__in=taken)
        self.in_flight.append((self.crawl_id, self.results(due)))
        if save:
            self.save_a_batch()

    @precondition(lambda self: self.in_flight)
    @rule()
    def save_a_batch(self):
        crawl_id, results = self.in_flight.pop()
        with working_on(self.job_id, timezone.now()) as work:
            if crawl_id == work.job.crawl_id:
                save_results(work, results)

    @rule(count=st.integers(1, 12), dies=st.booleans())
    @small_steps()
    def take_steps(self, count, dies):
        self.close_drained_queues()
        for _ in range(count):
            advance.step(self.job_id, timezone.now())
        if dies:
            with transaction.atomic():
                advance.step(self.job_id, timezone.now())
                transaction.set_rollback(True)

    @precondition(lambda self: self.mode == "accurate")
    @rule(steps=st.integers(0, 4))
    @small_steps()
    def cut_lost_links_in_mid_crawl(self, steps):
        with working_on(self.job_id, timezone.now()) as work:
            if not (work.job.links_partial or work.job.chores.exists()):
                sweep.cut_lost_links(work)
                all(hop_counts.step(work) for _ in range(steps))

    @rule()
    def stop(self):
        if self.crawl_id:
            control.send(self.job_id, Event.STOP, timezone.now())

    # What must hold

    @invariant()
    def distances_follow_from_the_stored_links(self):
        job = Job.objects.get(pk=self.job_id)
        if not (job.links_partial or job.chores.exists() or Propagation.objects.exists()):
            self.assert_equal_to(self.stored_links())

    def crawl_keeps_what_fails(self):
        self.stop()
        while advance.step(self.job_id, timezone.now()):
            pass
        indexed, held = self.indexed(), self.stored_links(lost_at=None)
        pages = Document.objects.filter(address__in=self.failing, answer="page", in_scope=True)
        failing = set(pages.values_list("address", flat=True))
        self.run_to_the_end()
        in_scope = set(Document.objects.filter(in_scope=True).values_list("address", flat=True))
        assert indexed & failing & in_scope <= self.indexed() <= in_scope
        if self.stores_links:
            assert {edge for edge in held if edge[0] in failing & in_scope} <= self.stored_links()

    @rule()
    def a_crawl_of_a_healthy_site_equals_a_search_from_scratch(self):
        self.failing.clear()
        for node in NODES:
            if self.redirects_for_ever(node):
                self.site[node] = (LINK, [])
        self.stop()
        self.change_mode(("accurate", True))
        self.run_to_the_end()
        edges = {
            (n, child, v[0]) for n, v in self.site.items() if v for child in v[1] if child != n
        }
        scope = self.assert_equal_to(edges)
        assert self.indexed() == {n for n in scope if self.site[n] and self.site[n][0] == LINK}

    def assert_equal_to(self, edges):
        most = self.source.hop_limits
        distances, scope = plain_search(
            self.starts, edges, (most.depth, most.redirects, most.server_hops), self.excluded
        )
        documents = list(Document.objects.all())
        assert {d.address: d.distances for d in documents if d.distances} == distances
        assert {d.address for d in documents if d.in_scope} == scope
        return scope

    # Helpers

    def results(self, documents):
        return {pk: self.answer(address) for pk, address in documents.values_list("id", "address")}

    def answer(self, node):
        version = self.site[node]
        if node in self.failing or version == (REDIRECT, [node]):
            return Failed("It fails.", final=True)
        if version is None:
            return Absent(Answer.GONE, "It is gone.")
        kind, targets = version
        if kind == REDIRECT:
            return Redirected(targets[0])
        return Read(node, Page(text=node, fingerprint=digest(node), links=targets))

    def redirects_for_ever(self, node):
        for _ in NODES:
            if not self.site[node] or self.site[node][0] == LINK:
                return False
            node = self.site[node][1][0]
        return True

    def ensure_a_crawl(self):
        if not self.crawl_id:
            control.start(self.job_id, timezone.now())

    def close_drained_queues(self):
        """As a turn does. A due document whose queue nobody woke is thus never fetched."""
        due = frontier.due_documents(self.job_id).values("host")
        if not self.in_flight:
            HostQueue.objects.exclude(host__in=due).update(due_at=None)

    def run_to_the_end(self):
        self.in_flight.clear()
        self.ensure_a_crawl()
        for _ in range(100):
            while advance.step(self.job_id, timezone.now()):
                pass
            if not self.crawl_id:
                return
            woken = frontier.open_queues().values("host")
            with working_on(self.job_id, timezone.now()) as work:
                save_results(
                    work, self.results(frontier.due_documents(self.job_id).filter(host__in=woken))
                )
            self.close_drained_queues()
        pytest.fail("the crawl does not end")

    def stored_links(self, **conditions):
        return set(all_links("parent__address", "child__address", "kind", **conditions))

    def indexed(self):
        marked = set(Document.objects.filter(indexed=True).values_list("address", flat=True))
        sent = Delivery.objects.exclude(document=None).values_list("document__address", flat=True)
        assert marked == set(sent)
        return marked


@pytest.mark.slow
def test_hop_counts_equal_a_plain_search(db):
    many = int(os.environ.get("HOP_EXAMPLES", 0))
    chosen = settings(
        max_examples=many or 25,
        stateful_step_count=12,
        derandomize=not many,
        phases=[Phase.generate],  # shrinking a failure takes minutes
    )
    run_state_machine_as_test(HopCounts, settings=chosen)
