from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cached_property
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.options import BaseModelAdmin
from django.contrib.admin.utils import unquote
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from jobs import tasks
from jobs.admin import history
from jobs.engine.lifecycle import reindex
from jobs.models import Job
from jobs.policy.addresses.readable import readable
from jobs.policy.common.job_states import NotNow
from jobs.policy.common.teams import TeamRole
from jobs.policy.common.text import one_line
from jobs.store import db_clock
from jobs.store.address_filter import holding
from jobs.store.trimming import TRIMMED_MODELS
from jobs.views.access import OPERATE, refusal_about, role_of, visible_to
from jobs.views.editing import note

_MOST_COUNTED = 10_000
_WITH_ADDRESSES = ("address", "origin", "site", "reason", "refusal")
_ENTRIES_A_PAGE = 100
# What the filters beside a list add to the name of their field.
_LOOKUPS = ("", "__exact", "__id__exact", "__isnull", "__isempty", "__gte", "__lt")


class ShortCount(Paginator):  # type: ignore[type-arg]
    """No page counts a big table. A filter or a search reaches the rows beyond."""

    @cached_property
    def count(self) -> int:
        return self.object_list.order_by()[:_MOST_COUNTED].count()  # type: ignore[attr-defined]


def _decoded(name: str) -> Any:
    def column(row: Any) -> str:
        return readable(getattr(row, name))

    column.__name__ = name
    return admin.display(column, ordering=name)


class Trimmed(BaseModelAdmin):  # type: ignore[type-arg]
    """For pages and inlines. `withheld`: the fields that may name or quote any document.

    Only an administrator sees those fields, and may filter, search or sort by them.
    """

    withheld: tuple[str, ...] = ()

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows = super().get_queryset(request)
        return visible_to(request).rows(rows) if rows.model in TRIMMED_MODELS else rows

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        return self.open_to(request, super().get_fields(request, obj))

    def open_to(self, request: HttpRequest, fields: Iterable[Any]) -> list[Any]:
        sees_everything = visible_to(request).reader.sees_everything
        return [name for name in fields if sees_everything or name not in self.withheld]


class Base(Trimmed, admin.ModelAdmin):  # type: ignore[type-arg]
    paginator = ShortCount
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        columns = self.open_to(request, super().get_list_display(request))
        return [_decoded(str(name)) if name in _WITH_ADDRESSES else name for name in columns]

    def get_search_fields(self, request: HttpRequest) -> list[str]:
        return self.open_to(request, super().get_search_fields(request))

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        """Django would filter by any of the row's fields, which gives even a hidden one away."""
        offered = [str(one[0] if isinstance(one, tuple) else one) for one in self.list_filter]
        is_offered = any(
            lookup.removeprefix(name) in _LOOKUPS for name in offered if lookup.startswith(name)
        )
        if not (is_offered or visible_to(request).reader.sees_everything):
            return False
        return super().lookup_allowed(lookup, value, request)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        found, may_repeat = super().get_search_results(request, queryset, search_term)
        fields = [
            name for name in self.get_search_fields(request) if name.endswith(_WITH_ADDRESSES)
        ]
        if fields and (typed := one_line(search_term)):
            found |= queryset.filter(holding(typed, *fields))
        return found, may_repeat

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        response: Any = super().changelist_view(request, extra_context)
        shown = getattr(response, "context_data", None) or {}
        if "cl" in shown and shown["cl"].result_count == _MOST_COUNTED:
            told = f"Only the first {_MOST_COUNTED:,} are listed. Filter or search for the others."
            self.message_user(request, told, messages.WARNING)
        return response

    def has_operate_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(OPERATE)

    def history_view(
        self, request: HttpRequest, object_id: str, extra_context: Any = None
    ) -> HttpResponse:
        """Django's own log knows only of the edits that were made here."""
        row = self.get_object(request, unquote(object_id))
        rows = history.rows_of(row, role_of(request), visible_to(request)) if row else []
        page = Paginator(rows, _ENTRIES_A_PAGE).get_page(request.GET.get("p"))
        return super().history_view(request, object_id, {"page": page})


class EngineOwned(Base):
    """Rows that only the engine adds and deletes."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ReadOnly(EngineOwned):
    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


def action(
    name: str,
    label: str,
    verb: Callable[[Any, datetime], object],
    subjects: Callable[[QuerySet[Any]], Any] = lambda rows: rows,
) -> Any:
    """For each of the subjects of the chosen rows."""

    def run(model_admin: Any, request: HttpRequest, rows: QuerySet[Any]) -> None:
        for subject in subjects(rows):
            try:
                if isinstance(subject, Job) and (
                    told := refusal_about(request, subject.source, TeamRole.OPERATOR)
                ):
                    raise NotNow(told)
                verb(subject, db_clock.now())
                note(request, getattr(subject, "source", subject), label)
                model_admin.message_user(request, f"{subject}: done.")
            except NotNow as error:
                model_admin.message_user(request, f"{subject}: {error}", messages.WARNING)
        tasks.wake()

    run.__name__ = name
    return admin.action(description=label, permissions=["operate"])(run)


def job_action(name: str, label: str, verb: Callable[[int, datetime], object], path: str) -> Any:
    """`path` leads from a job to a chosen row."""

    def jobs(rows: QuerySet[Any]) -> QuerySet[Job]:
        return Job.objects.filter(**{f"{path}__in": rows}).distinct().order_by("pk")

    return action(name, label, lambda job, now: verb(job.pk, now), jobs)


def reindex_action(path: str) -> Any:
    return job_action("reindex", "Reindex all documents", reindex.reindex, path)
