"""Hop counts: keeping each document's distances from the start exact as links come and go.

A link *offers* its target the distances of its parent plus one hop. A link whose offer has lowered
a distance is a *support*. The supports alone prove every stored distance, so losing any other link
changes nothing. Documents wait in a queue for one of four steps, and the earliest step goes first:

CHECK    The document lost a support. Parents that got their distances before it did cannot depend
         on it. If they offer the same distances, their links become its supports.
RESET    Otherwise the document loses its distances, and so does everything that it supports.
RECOVER  The document takes the best offers of its remaining parents in scope.
SPREAD   The document's distances fell or it came into scope, so it makes offers to its children.

Nothing recovers before every reset is done, which is why a cycle cannot keep itself in scope.
"""

from collections.abc import Collection

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.policy.scope.hops import lowest
from jobs.store import frontier, graph
from jobs.store.graph import Offers, Step

STEP_SIZE = 2500


def step(work: UnitOfWork) -> bool:
    """Processes one batch of the hop count queue. False if the queue is empty."""
    if (taken := graph.dequeue(work.job.pk, STEP_SIZE)) is None:
        return False
    kind, ids = taken
    if kind == Step.CHECK:
        _check(work, ids)
    elif kind == Step.RESET:
        _reset(work, ids)
    else:
        lower(work, graph.offers_to(ids) if kind == Step.RECOVER else graph.offers_from(ids))
    work.recount()
    return True


def lower(work: UnitOfWork, offers: Offers) -> None:
    """Applies the offers that lower a distance, and brings documents within limits into scope."""
    if not offers:
        return
    stamp, limits = work.stamp(), work.profile.hop_limits
    rows, supports, spread, admitted = [], set(), [], {}
    for place in graph.places(offers):
        distances, links = lowest(place.distances, offers[place.id])
        if distances is None or distances == place.distances:
            continue
        in_scope = place.in_scope or (place.admissible and limits.admit(distances))
        rows.append((*distances, in_scope, place.first_stamp or stamp, stamp, place.id))
        supports |= links
        if in_scope and place.has_links:
            spread.append((place.id, distances.depth))
        if in_scope and place.is_due and not place.in_scope:
            admitted[place.id] = place.host_id
    graph.write_places(rows)
    graph.add_supports(supports)
    graph.enqueue_by_depth(work.job.pk, Step.SPREAD, spread)
    if work.unfinished:
        frontier.add_to(work.unfinished, admitted, work.now)
    frontier.wake_queues(work.job.pk, admitted.values(), work.now)


def _check(work: UnitOfWork, ids: Collection[int]) -> None:
    offers = graph.independent_offers_to(ids)
    proven, supports, unproven = [], set(), []
    for place in graph.places(ids):
        distances, links = lowest(None, offers[place.id])
        if distances is not None and distances == place.distances:
            proven.append(place.id)
            supports |= links
        else:
            unproven.append(place.id)
    graph.drop_supports(proven)
    graph.add_supports(supports)
    graph.enqueue(work.job.pk, Step.RESET, unproven)


def _reset(work: UnitOfWork, ids: Collection[int]) -> None:
    cleared = graph.clear_places(ids)
    graph.drop_supports(cleared)
    graph.enqueue(work.job.pk, Step.RESET, graph.supported_by(cleared))
    graph.enqueue(work.job.pk, Step.RECOVER, cleared)
