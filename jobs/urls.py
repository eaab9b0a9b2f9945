"""The screens, each with the role that it takes to see it, and to change anything through it."""

from typing import Any

from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, path

from jobs.api.assistants.endpoint import mcp
from jobs.models import Directory, Provider
from jobs.policy.common.roles import Role
from jobs.policy.common.teams import TeamRole
from jobs.views.access import guarded, or_search, with_token
from jobs.views.crawls import (
    crawl_log,
    held,
    job,
    job_control,
    reindex,
    reports,
    sample,
    source_map,
)
from jobs.views.documents import bulk_actions, document, document_list, explain, last_change
from jobs.views.outputs import output, output_decision, output_edit
from jobs.views.people import accounts, people, person, provider_sign_in, sign_in_settings, teams
from jobs.views.politeness import host, host_rule, quota
from jobs.views.search_page import search, search_admin
from jobs.views.search_page.search_access import public_page
from jobs.views.source_list import bulk_sources, source_list, week
from jobs.views.source_settings import (
    application_rules,
    branch_rule,
    login,
    move,
    properties,
    schedule,
    source_edit,
    trap_rule,
    undo,
)
from jobs.views.system import alerts, dashboard, health, metrics, system

_S, _O = "sources/<int:source_id>/", "outputs/<int:output_id>/"
SEARCHER, VIEWER, OPERATOR, ADMINISTRATOR = Role
TEAM_OPERATOR, TEAM_EDITOR = TeamRole


def _screens(
    to_see: Role | TeamRole, to_act: Role | TeamRole, *routes: tuple[Any, ...]
) -> list[URLPattern]:
    return [
        path(route, guarded(view, to_see, to_act), dict(*arguments), name=name)
        for name, route, view, *arguments in routes
    ]


urlpatterns = [
    *_screens(
        SEARCHER,
        SEARCHER,
        ("dashboard", "", or_search(dashboard.dashboard)),
        ("password", "password/", accounts.Password.as_view()),
        ("logout", "logout/", LogoutView.as_view()),
    ),
    *_screens(
        VIEWER,
        VIEWER,
        ("sources", "sources/", source_list.source_list),
        ("job", _S, job.job_page),
        ("start_addresses", _S + "start-addresses.txt", source_edit.start_addresses),
        ("report", _S + "reports/<slug:name>/", reports.report_page),
        ("source_history", _S + "history/", system.history_page),
        ("source_map", _S + "map/", source_map.map_page),
        ("crawl", "crawls/<int:crawl_id>/", crawl_log.crawl_page),
        ("removal", "removals/<int:removal_id>/", crawl_log.removal_page),
        ("log", "log/", crawl_log.log_page),
        ("week", "schedules/", week.week_page),
        ("hosts", "hosts/", host.host_list),
        ("host_rules", "hosts/rules/", host_rule.rule_list),
        ("outputs", "outputs/", output.output_list),
        ("refused", _O + "refused/", output.refused_list),
        ("audit", "outputs/audits/<int:audit_id>/", output.audit_page),
        ("workers", "system/", system.worker_list),
        ("alerts", "system/alerts/", alerts.alert_list),
        ("history", "system/history/", system.history_page),
        ("tokens", "system/tokens/", people.token_list),
    ),
    *_screens(
        VIEWER,
        TEAM_OPERATOR,
        ("explain", "explain/", explain.explain_page),
        ("documents", _S + "documents/", document_list.document_list),
        ("held", _S + "held/", held.held_removals),
        ("document", "documents/<int:document_id>/", document.document_page),
    ),
    *_screens(
        TEAM_OPERATOR,
        TEAM_OPERATOR,
        ("job_action", _S + "action/", job_control.job_action),
        ("source_index", _S + "index/<slug:verb>/", reindex.of_source),
        ("all_jobs", "sources/all/<slug:name>/", bulk_sources.bulk_page),
        ("retry", "documents/retry/", bulk_actions.retry),
    ),
    *_screens(
        VIEWER,
        TEAM_EDITOR,
        ("source_edit", _S + "edit/", source_edit.source_edit),
        ("source_properties", _S + "properties/", properties.source_properties),
        ("source_login", _S + "login/", login.source_login),
    ),
    *_screens(
        TEAM_EDITOR,
        TEAM_EDITOR,
        ("source_add", "sources/new/", source_edit.source_add),
        ("source_duplicate", _S + "duplicate/", source_edit.source_add),
        ("source_suggest", "sources/suggest/", source_edit.source_suggest),
        ("source_judge", "sources/judge/", source_edit.source_judge),
        ("forecast", "sources/forecasts/<int:forecast_id>/", source_edit.forecast_part),
        ("trap_rule", _S + "traps/<int:trap_id>/rule/", trap_rule.accept_rule),
        ("source_delete", _S + "delete/", source_edit.source_delete),
        ("schedule_add", _S + "schedules/new/<slug:kind>/", schedule.schedule_add),
        ("schedule_edit", _S + "schedules/<int:schedule_id>/", schedule.schedule_edit),
        ("branch_rule", _S + "map/rule/", branch_rule.branch_rule),
        ("application", _S + "applications/<int:application_id>/", application_rules.offer_page),
        ("source_undo", _S + "history/<int:entry_id>/undo/", undo.undo_page),
        ("source_move", _S + "move/", move.move_page),
        ("exclude", "documents/exclude/", bulk_actions.exclude),
    ),
    *_screens(
        VIEWER,
        OPERATOR,
        ("host", "hosts/<int:host_id>/", host.host_page),
        ("quotas", "quotas/", quota.quota_list),
        ("output", _O, output.output_page),
    ),
    *_screens(
        VIEWER,
        ADMINISTRATOR,
        ("host_rule_edit", "hosts/rules/<int:rule_id>/", host_rule.rule_edit),
        ("quota_edit", "quotas/<int:quota_id>/", quota.quota_edit),
        ("retention", "system/retention/", system.retention_page),
    ),
    *_screens(
        ADMINISTRATOR,
        ADMINISTRATOR,
        ("forget_version", "documents/<int:document_id>/forget/", last_change.forget_version),
        ("host_rule_add", "hosts/rules/new/", host_rule.rule_edit),
        ("quota_add", "quotas/new/", quota.quota_edit),
        ("quota_paste", "quotas/list/", quota.quota_paste),
        ("output_add", "outputs/new/<str:kind>/", output_edit.output_add),
        ("output_edit", _O + "edit/", output_edit.output_edit),
        ("output_decision", _O + "restricted/", output_decision.output_decision),
        ("output_embed_again", _O + "embed-again/", output.output_embed_again),
        ("output_delete", _O + "delete/", output_edit.output_delete),
        ("output_reset", _O + "reset/", reindex.of_output, {"verb": "reset"}),
        ("sample_try", "sample/", sample.sample_try),
        ("channel_add", "system/alerts/channels/new/", alerts.channel_edit),
        ("channel_edit", "system/alerts/channels/<int:channel_id>/", alerts.channel_edit),
        ("sign_in", "system/sign-in/", sign_in_settings.overview),
        ("directory", "system/sign-in/directory/", sign_in_settings.editor, {"model": Directory}),
        ("provider", "system/sign-in/provider/", sign_in_settings.editor, {"model": Provider}),
        ("search_reports", "system/search/", search_admin.report_page),
        ("synonyms", "system/search/synonyms/", search_admin.synonyms_page),
        ("promoted_results", "system/search/promoted/", search_admin.promoted_list),
        ("promoted_add", "system/search/promoted/new/", search_admin.promoted_edit),
        ("promoted_edit", "system/search/promoted/<int:promoted_id>/", search_admin.promoted_edit),
        ("search_settings", "system/search/settings/", search_admin.settings_page),
        ("teams", "system/teams/", teams.team_list),
        ("team_add", "system/teams/new/", teams.team_edit),
        ("team_edit", "system/teams/<int:team_id>/", teams.team_edit),
        ("people", "system/people/", people.people_page),
        ("person", "system/people/<int:user_id>/", people.person_edit),
        ("person_identities", "system/people/<int:user_id>/identities/", person.person_page),
        (
            "invitation_withdraw",
            "system/invitations/<int:invitation_id>/",
            people.invitation_withdraw,
        ),
    ),
    *_screens(
        OPERATOR,
        OPERATOR,
        ("output_reindex", _O + "reindex/", reindex.of_output, {"verb": "reindex"}),
        ("output_resend", _O + "resend/", reindex.of_output, {"verb": "resend"}),
        ("sample_change", "sample/change/", sample.sample_change),
    ),
    path("search/", public_page(search.search_page), name="search"),
    path(
        "search/suggestions/",
        public_page(search.suggestions, suggests=True),
        name="search_suggestions",
    ),
    path("metrics", with_token(metrics.metrics), name="metrics"),
    path("mcp", with_token(mcp, needed=SEARCHER), name="mcp"),
    path("setup/<str:token>/", accounts.setup, name="setup"),
    path("invitation/<str:secret>/", accounts.invitation, name="invitation"),
    path("login/", accounts.SignIn.as_view(), name="login"),
    path("login/provider/", provider_sign_in.start, name="provider_start"),
    path("login/provider/return/", provider_sign_in.finish, name="provider_return"),
    path("healthz", health.healthz, name="healthz"),
]
