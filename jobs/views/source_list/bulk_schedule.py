"""Giving many sources one schedule, with their starts staggered."""

import copy
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from math import ceil
from typing import Any

from django.db.models import prefetch_related_objects
from django.http import HttpRequest, QueryDict

from jobs.config.schedules import describe
from jobs.engine.lifecycle import schedules
from jobs.engine.manage import overlaps
from jobs.engine.manage.crawl_estimates import estimates
from jobs.forms.schedule import StaggeredScheduleForm, new_schedule
from jobs.models import Job, Schedule
from jobs.models.schedule import ScheduleKind
from jobs.policy.common.durations import roughly
from jobs.policy.common.teams import TeamRole
from jobs.policy.scheduling.calendar import DAY, MINUTE, Span, next_run, runs_after, window_at
from jobs.policy.scheduling.overlap import Starter, delayed, most_delay, shared_with, staggered
from jobs.store import source_hosts
from jobs.views.editing import recording
from jobs.views.shared import number_in
from jobs.views.source_list.bulk_operation import BulkPlan, Operation, SourceStep

_MOST_HOSTS_NAMED = 3
_FURTHEST = 4000 * DAY
_CONTINUOUS = "It is continuous, and would skip these starts."


class Scheduling(Operation):
    label, needs, is_previewed = "Schedule", TeamRole.EDITOR, True
    effect = "Each gets a schedule of its own, which you can edit in its settings."
    fields_template = "schedule/bulk_fields.html"

    def form(self, data: QueryDict | None, query: QueryDict, now: datetime) -> Any:
        kind, behind = query.get("of", ""), _behind_the_overlap(query, now)
        if behind and kind in ("", behind[0].kind):
            model = copy.copy(behind[0])
            model.pk = None
            return StaggeredScheduleForm(data, instance=model)
        kind = kind if kind in ScheduleKind.values else ScheduleKind.INCREMENTAL.value
        return StaggeredScheduleForm(data, instance=new_schedule(kind, now))

    def narrow(self, jobs: list[Job], query: QueryDict, now: datetime) -> list[Job]:
        meant = {schedule.job_id for schedule in _behind_the_overlap(query, now)}
        return [job for job in jobs if job.pk in meant] if "overlap" in query else jobs

    def plan(self, jobs: Sequence[Job], form: Any, now: datetime) -> BulkPlan:
        prefetch_related_objects(list(jobs), "schedules")
        model, replaces = form.instance, form.cleaned_data["replaces"]
        if model.kind == ScheduleKind.WINDOW:
            return BulkPlan([_step(job, model, replaces, now) for job in jobs])
        skips = model.kind == ScheduleKind.INCREMENTAL
        skipped = [job for job in jobs if skips and job.continuous]
        jobs = [job for job in jobs if not (skips and job.continuous)]
        room = min(form.cleaned_data["spread"] or timedelta(), most_delay(model.recurrence, now))
        load = _HostLoad(jobs, model, replaces, now)
        delays = load.delays(room // MINUTE)
        own = {job: _delayed(model, delays[job.pk]) for job in jobs}
        steps = [
            _step(job, own[job], replaces, now, load.words_for(job))
            for job in sorted(jobs, key=lambda job: delays[job.pk])
        ]
        remarks = [load.verdict(own)] if jobs else []
        if room < (form.cleaned_data["spread"] or room):
            remarks.append(("", f"This schedule leaves {roughly(room)} to spread the starts over."))
        return BulkPlan(
            [*steps, *(SourceStep(job, skipped=_CONTINUOUS) for job in skipped)], remarks
        )

    def apply(self, request: HttpRequest, step: SourceStep, form: Any, now: datetime) -> None:
        schedule = copy.copy(step.value)
        schedule.job = step.job
        with recording(request, step.job.source):
            replaced = Schedule.objects.filter(job=step.job, kind=schedule.kind)
            old = list(replaced) if form.cleaned_data["replaces"] else []
            schedules.save(schedule, now)  # first, so that the job is never without a window
            for one in old:
                schedules.delete(one, now)


def _behind_the_overlap(query: QueryDict, now: datetime) -> list[Schedule]:
    """For the week view's link: the most schedules in its overlap that differ only in their start.

    The earliest is first. One schedule can take the place of all these, and of no others.
    """
    if (at := number_in(query.get("overlap", ""))) is None or at > (now + _FURTHEST).timestamp():
        return []
    alike = defaultdict(list)
    for schedule in overlaps.schedules_behind(
        query.get("host", ""), datetime.fromtimestamp(at, UTC), now
    ):
        values = describe(schedule) | {"start": "", "first_day": ""}
        alike[repr(values)].append(schedule)
    most: list[Schedule] = max(alike.values(), key=len, default=[])
    return sorted(most, key=lambda schedule: schedule.start)


def _delayed(model: Schedule, minutes: int) -> Schedule:
    schedule, later = copy.copy(model), delayed(model.recurrence, minutes)
    schedule.start, schedule.first_day = later.start, later.first_day
    schedule.weekdays = sorted(later.weekdays)
    return schedule


def _step(job: Job, new: Schedule, replaces: bool, now: datetime, more: str = "") -> SourceStep:
    def first_run(schedule: Schedule) -> datetime | None:
        return None if schedule.kind == ScheduleKind.WINDOW else next_run(schedule.recurrence, now)

    stored, first = [one for one in job.schedules.all() if one.kind == new.kind], first_run(new)
    old = list(map(str, stored))
    # A schedule's sentence leaves out its first day.
    has_it = any(str(one) == str(new) and first_run(one) == first for one in stored)
    if has_it and not (replaces and stored[1:]):
        return SourceStep(job, skipped="It has this schedule already.")
    told = f"{new}, in place of: {'; '.join(old)}." if old and replaces else f"{new}."
    if first and not window_at(job.windows, first)[0]:
        more += " It waits for its run window."
    return SourceStep(job, f"{told} {more}".strip(), stamp=told, value=new)


class _HostLoad:
    """The crawls on the chosen jobs' hosts, in the week from the new schedule's first run."""

    def __init__(self, jobs: Sequence[Job], model: Schedule, replaces: bool, now: datetime) -> None:
        self._jobs, self._model, self._now = jobs, model, now
        chosen = {job.pk for job in jobs}
        self._hosts = source_hosts.of_jobs(
            chosen.union(overlaps.scheduled_jobs().values_list("pk", flat=True))
        )
        theirs = {host for pk in chosen for host in self._hosts.get(pk, ())}
        beside = {pk for pk, hosts in self._hosts.items() if not theirs.isdisjoint(hosts)} - chosen
        others = Job.objects.filter(id__among=beside).select_related("source")
        self._staying = {j: list(j.schedules.all()) for j in others.prefetch_related("schedules")}
        for job in jobs:
            kept = (one for one in job.schedules.all() if not replaces or one.kind != model.kind)
            self._staying[job] = list(kept)
        self._lengths = estimates(list(self._staying))
        first = next_run(model.recurrence, now) or now
        self._period = Span(first, first + 7 * DAY)

    def _timetable(self, added: Mapping[Job, Schedule]) -> overlaps.Timetable:
        plans = (
            (job, [*staying, added[job]] if job in added else staying)
            for job, staying in self._staying.items()
        )
        return overlaps.timetable(plans, self._hosts, self._lengths, self._period, self._now)

    def _length(self, job: Job) -> timedelta:
        return overlaps.length_of(self._lengths, job, self._model.kind)

    def delays(self, room: int) -> dict[int, int]:
        every_run = runs_after(self._model.recurrence, self._now)
        runs = list(takewhile(lambda run: run < self._period.end, every_run))
        # Of a schedule that repeats within the day, one run a day stands for the others.
        runs = list({run.date(): run for run in reversed(runs)}.values())
        taken = {
            host: {
                range(max((start - run) // MINUTE, 0), ceil((end - run) / MINUTE))
                for spans in busy.values()
                for start, end in spans
                for run in runs
                if run < end and start < run + 2 * DAY
            }
            for host, busy in self._timetable({}).items()
        }
        starters = [
            Starter(job.pk, ceil(min(self._length(job), DAY) / MINUTE), self._hosts.get(job.pk, ()))
            for job in self._jobs
        ]
        return staggered(starters, room, taken)

    def words_for(self, job: Job) -> str:
        is_known = (job.pk, self._model.kind) in self._lengths
        told = f"{'Expected' if is_known else 'Assumed'} to take {roughly(self._length(job))}"
        return f"{told} on {hosts[0]}." if (hosts := self._hosts.get(job.pk)) else f"{told}."

    def verdict(self, added: Mapping[Job, Schedule]) -> tuple[str, str]:
        """It is about the new schedules alone, though the jobs' others may overlap too."""
        found, involved = overlaps.by_host(self._timetable(added)), defaultdict(set)
        for job, new in added.items():
            windows = [one for one in self._staying[job] if one.kind == ScheduleKind.WINDOW]
            times = overlaps.crawl_times(
                job, [new, *windows], self._lengths, self._period, self._now
            )
            spans = times[ScheduleKind(new.kind)]
            for host in self._hosts.get(job.pk, ()):
                if any(shared_with(spans, found.get(host, ()))):
                    involved[host].add(job.pk)
        if not (hosts := sorted(involved)):
            return "good", "None of these crawls is expected to overlap with another on its host."
        count, more = len(set().union(*involved.values())), len(hosts[_MOST_HOSTS_NAMED:])
        named = ", ".join(hosts[:_MOST_HOSTS_NAMED]) + (f" and {more:,} more" if more else "")
        return "waiting", (
            f"The crawls of {count:,} of these sources still overlap with others, on {named}. "
            "Spread the starts over a longer time, or choose another start time."
        )
