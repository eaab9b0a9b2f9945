"""Moving what crawls have learnt of a site: needless parts, traps, probes and failure groups."""

from collections.abc import Sequence

from jobs.connectors import connector_of, guarded
from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.models import AddressFamily, ContentSource, NotFoundProbe
from jobs.policy.addresses.identity import NeedlessPart
from jobs.policy.addresses.moves import Move
from jobs.policy.scope import traps
from jobs.policy.scope.families import Family, FamilyKind
from jobs.policy.scope.moved_rules import expression_after
from jobs.store import documents


def move_needless_parts(source: ContentSource, move: Move) -> None:
    """The new keys depend on them, so this comes first. What stays on the old host keeps them."""
    stored = ContentSource.objects.filter(pk=source.pk)
    parts = {part.label: part for part in stored.get().identity.needless_parts}
    for part in [part for part in parts.values() if part.origin == move.old.origin]:
        if not move.old.path:
            del parts[part.label]
        there = _moved_part(part, move)
        parts[there.label] = there
    stored.update(needless_parts=list(parts.values()))


def _moved_part(part: NeedlessPart, move: Move) -> NeedlessPart:
    paths = part.paths if part.kind.is_in_route else tuple(map(move.of_path, part.paths))
    return part._replace(origin=move.new.origin, paths=paths, kept=tuple(map(move.of, part.kept)))


def move_families(work: UnitOfWork, move: Move, rows: Sequence[AddressFamily]) -> None:
    """So a trap stays cut, and one that was lifted stays lifted."""
    keys, replaced = {}, set()
    for row in rows:
        expression = _expression_after(move, row)
        if expression == row.expression or row.key in replaced:
            continue
        kind, before = FamilyKind(row.kind), row.key
        if Family.of(kind, row.expression).key == before:  # that of copies has a name besides
            row.key = keys[before] = Family.of(kind, expression).key
            replaced.add(row.key)
            work.job.families.filter(key=row.key).delete()
            documents.of_job(work.job.pk).filter(family=before).update(family=row.key)
        changes = {"key": row.key, "expression": expression, "sample": move.of(row.sample)}
        if paths := row.evidence.get("paths"):
            changes["evidence"] = row.evidence | {"paths": list(map(move.of_path, paths))}
        work.job.families.filter(pk=row.pk).update(**changes)
    for row in (row for row in rows if not keys.keys().isdisjoint(row.feeders)):
        feeders = [keys.get(key, key) for key in row.feeders]
        work.job.families.filter(pk=row.pk).update(feeders=feeders)


def _expression_after(move: Move, row: AddressFamily) -> str:
    if row.kind == FamilyKind.NEEDLESS:
        origin, _, part = row.expression.partition(" ")
        return f"{move.new.origin} {part}" if origin == move.old.origin else row.expression
    if row.expression == traps.repeats_on(move.old.origin).expression:  # it is of the whole host
        return traps.repeats_on(move.new.origin).expression
    return expression_after(move, row.expression)


def move_the_rest(work: UnitOfWork, move: Move) -> None:
    """A job has few of each of these."""
    job, connector = work.job, connector_of(work.profile)
    probes = list(NotFoundProbe.objects.filter(job=job))
    staying = {probe.address for probe in probes if not move.takes(probe.address)}
    for probe in (probe for probe in probes if probe.address not in staying):
        probe.address, probe.rendering, probe.quota_key = move.of(probe.address), None, 0
        (probe.host_id,) = documents.host_ids([guarded.slot(connector, probe.address)]).values()
        if probe.address in staying:
            probe.delete()
        else:
            probe.save()
    for group in job.failure_groups.defer("before", "after"):
        group.address, group.target = move.of(group.address), move.of(group.target)
        group.reason = move.in_text(group.reason)
        group.save(update_fields=["address", "target", "reason"])
    # Their keys are hashes of the addresses of scripts, so they have to be learnt again.
    parts = job.site_parts.values_list("id", "folder")
    job.site_parts.filter(id__among=[pk for pk, folder in parts if move.takes(folder)]).delete()
    # The old host may be down, and the crawl must not wait for it if nothing is left there.
    job.queues.filter(host__origin=move.old.origin).exclude(due_at=None).update(
        due_at=work.now, waits_for="", problem="", suspended_at=None, failures_in_a_row=0
    )
