"""Every form of the console: where it is, how it is filled in, and what it should bring about."""

import ssl
from collections.abc import Callable
from dataclasses import dataclass

import trustme
from django.contrib.auth.models import User
from django.utils import timezone

from jobs import models
from jobs.engine.delivery import output_secrets
from jobs.engine.manage import outputs
from jobs.models import Job
from jobs.policy.addresses.urls import origin_of
from jobs.sealing import sealed
from tests.crawler import Crawler
from tests.furnished import filled
from tests.site import Site, fan

SOURCE, OUTPUT = "/sources/<source_id>/", "/outputs/<output_id>/"


@dataclass
class Form:
    """`fill(page, n)` types its nth set of values. `prepare` may give another path to open.

    `route` is the name of the route that it is sent to.
    """

    route: str
    path: str
    button: str
    fill: Callable = lambda page, n: None
    prepare: Callable = lambda: None
    # Of a form that adds, how many there are. Of an action, whether it has had its effect.
    outcome: Callable | None = None
    # The link that opens it, if it is in a dialog.
    dialog: str = ""

    def __str__(self):
        return f"{self.route}: {self.button}"


def typing(selector, text):
    return lambda page, n: page.locator(selector).last.fill(text.format(n=n))


def steps(*fills):
    return lambda page, n: [fill(page, n) for fill in fills]


def add_rule(page, n):
    page.locator("#field-rules").evaluate("details => details.open = true")
    page.locator("[name$=-pattern]").last.fill(f"*/archive-{n}/*")
    page.get_by_label("Name", exact=True).fill(f"Renamed {n}")


def rule_for_the_host():
    host = models.FolderCount.objects.filter(job=job(), indexed__gt=0).order_by("address").first()
    return f"/sources/{job().source_id}/map/rule/?action=exclude&folder={host.address}"


def a_changed_document():
    return models.PreviousText.objects.order_by("pk").first().document.get_absolute_url()


def add_property(page, n):
    page.locator("#rows input").last.fill(f"team{n}")
    page.locator("#rows textarea").last.fill("meta:team")


def choose_role(page, n):
    role = ("Operator", "Administrator", "Viewer")[n - 1]
    page.get_by_label("Role of viewer", exact=True).select_option(label=role)


def choose_audience(page, n):
    page.locator("[name=audience][value=administrators]").check()


def tick(page, n):
    page.locator(".tick").first.check()


def job():
    return Job.objects.get(source__name__startswith="=")


def job_is(state):
    return lambda: Job.objects.filter(pk=job().pk).update(state=state) and None


def resting():
    return Job.objects.get(source__name="resting")


def resting_page():
    return resting().source.get_absolute_url()


def previewing_a_move():
    start = resting().source.start_addresses.get().address
    return f"{resting_page()}move/?old={start}&new={start}0"


def files():
    return models.Output.objects.get(name="files")


def files_page():
    return files().get_absolute_url()


def with_a_missing_document():
    files().audits.update(missing=1)
    return files_page()


def with_a_model():
    output = models.Output.objects.get(name="picky")
    output.passages, output.embedding_model = True, "words"
    output.embedding_url = origin_of(output_secrets.of(output)["url"])
    outputs.save(output, timezone.now())


def with_held_removals():
    models.Output.objects.filter(name="picky").update(restricted="undecided")
    models.Delivery.objects.filter(output__name="picky", pending=False).update(held=True)


def hosts(**fields):
    return models.Host.objects.filter(pk=filled("<host_id>"), **fields)


def with_old_robots():
    hosts().update(robots_kept_since=timezone.now())


def with_no_source():
    Job.objects.update(crawl=None, last_crawl=None)
    models.ContentSource.objects.all().delete()
    return "/sources/"


def with_the_sample():
    models.ContentSource.objects.filter(job=job()).update(is_sample=True)


def with_a_directory():
    secret = sealed({"password": "sesame"})
    models.Directory(servers=["ldaps://dc.test"], user="reader", sealed_secrets=secret).save()


def with_an_unknown_certificate():
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("another.name").configure_cert(context)
    OPENED.append(site := Site(fan(1), tls=context))
    return f"{Crawler(site).source.get_absolute_url()}login/"


def confirming(first_button, *fills):
    def fill(page, n):
        if not page.locator("[name=confirmed], [name=certificate_of]").count():
            steps(*fills)(page, n)
            with page.expect_event("load"):
                page.get_by_role("button", name=first_button).first.click()

    return fill


def gone(rows):
    return lambda: not rows().exists()


def did(action):
    return lambda: models.HistoryEntry.objects.filter(action__icontains=action).exists()


def changes_nothing():
    return True


OPENED = []
PROMOTED = "/system/search/promoted/<promoted_id>/"
ADMIN = "/admin/jobs/"
ADMIN_SOURCE = f"{ADMIN}contentsource/<source_id>/change/"
EDITORS = [
    Form("source_edit", f"{SOURCE}edit/", "Save", add_rule),
    Form("source_properties", f"{SOURCE}properties/", "Save", add_property),
    Form("source_login", f"{SOURCE}login/", "Save", steps(
        typing("#id_user", "ada{n}"), typing("#id_secret", "a password"), choose_audience
    )),
    Form("schedule_edit", f"{SOURCE}edit/", "Save schedule", typing("#id_start", "0{n}:15"),
         dialog="Edit schedule"),
    Form("quota_edit", f"{SOURCE}edit/", "Save quota", typing("#id_per_hour", "{n}0"),
         dialog="Edit quota"),
    Form("quota_edit", "/quotas/<quota_id>/", "Save quota", typing("#id_per_hour", "{n}0")),
    Form("quota_paste", "/quotas/list/", "Save list", typing("#id_text", "a.test#{n}\n")),
    Form("host_rule_edit", "/hosts/rules/<rule_id>/", "Save rule",
         typing("#id_connections", "{n}")),
    Form("output_edit", f"{OUTPUT}edit/", "Save", typing("#id_name", "hook{n}")),
    Form("channel_edit", "/system/alerts/channels/<channel_id>/", "Save",
         typing("#id_name", "c{n}")),
    Form("team_edit", "/system/teams/<team_id>/", "Save", typing("#id_operators", "group:g{n}")),
    Form("retention", "/system/retention/", "Save", typing("#id_log_days", "{n}")),
    Form("synonyms", "/system/search/synonyms/", "Save", typing("#id_groups", "car, auto{n}")),
    Form("search_settings", "/system/search/settings/", "Save",
         typing("#id_sites", "https://s{n}.test")),
    Form("promoted_edit", PROMOTED, "Save", typing("#id_title", "Title {n}")),
    Form("directory", "/system/sign-in/directory/", "Save", typing("#id_user", "reader{n}"),
         with_a_directory),
    Form("provider", "/system/sign-in/provider/", "Save", typing("#id_viewer_groups", "team {n}")),
    Form("person", "/system/people/", "Save the role of viewer", choose_role),
    Form("person_identities", "/system/people/<user_id>/identities/", "Save",
         typing("#id_groups", "team {n}")),
    Form("jobs_contentsource_change", ADMIN_SOURCE, "Save", typing("#id_name", "Renamed {n}")),
    Form("jobs_job_change", f"{ADMIN}job/<job_id>/change/", "Save",
         typing("#id_reseed_interval", "{n}0")),
]  # fmt: skip

NEW_SOURCE = typing("#id_addresses", "site{n}.test")
NEW_QUOTA = steps(typing("#id_site", "site{n}.test"), typing("#id_per_hour", "5"))
ADDERS = [
    Form("source_add", "/sources/new/", "Save and crawl", NEW_SOURCE, outcome=Job.objects.count),
    Form("source_duplicate", "", "Save without crawling", typing("#id_name", "Copy {n}"),
         prepare=lambda: f"{resting_page()}duplicate/", outcome=Job.objects.count),
    Form("jobs_contentsource_add", f"{ADMIN}contentsource/add/", "Save", NEW_SOURCE,
         outcome=Job.objects.count),
    Form("schedule_add", f"{SOURCE}edit/", "Save schedule", typing("#id_start", "0{n}:15"),
         dialog="Create schedule: full", outcome=models.Schedule.objects.count),
    Form("quota_add", f"{SOURCE}edit/", "Save quota", NEW_QUOTA, dialog="Add a quota",
         outcome=models.Quota.objects.count),
    Form("quota_add", "/quotas/new/", "Save quota", NEW_QUOTA, outcome=models.Quota.objects.count),
    Form("host_rule_add", "/hosts/rules/new/", "Save rule",
         steps(typing("#id_pattern", "site{n}.test"), typing("#id_connections", "2")),
         outcome=models.HostRule.objects.count),
    Form("output_add", "/outputs/new/folder/", "Save",
         steps(typing("#id_name", "copy{n}"), typing("#id_path", "copy{n}")),
         outcome=models.Output.objects.count),
    Form("channel_add", "/system/alerts/channels/new/", "Save",
         steps(typing("#id_name", "c{n}"), typing("#id_url", "json://127.0.0.1:1/{n}")),
         outcome=models.AlertChannel.objects.count),
    Form("team_add", "/system/teams/new/", "Save", typing("#id_name", "Team {n}"),
         outcome=models.Team.objects.count),
    Form("promoted_add", "/system/search/promoted/new/?query=leave", "Save",
         steps(typing("#id_title", "Leave"), typing("#id_address", "https://site{n}.test/")),
         outcome=models.PromotedResult.objects.count),
    Form("tokens", "/system/tokens/", "Make token", typing("#id_name", "t{n}"),
         outcome=models.Token.objects.count),
    Form("people", "/system/people/", "Make an invitation link", typing("#id_name", "Ada {n}"),
         outcome=models.Invitation.objects.count),
]  # fmt: skip


def has_one_crawl():
    return resting().crawl_id and resting().crawls.count() == 1


ACTIONS = [
    Form("job_action", "", "Start full crawl", prepare=resting_page, outcome=has_one_crawl),
    Form("job_action", "/sources/", "Full crawl", outcome=has_one_crawl),
    Form("job_action", SOURCE, "Pause", outcome=lambda: job().state.startswith("paus")),
    Form("job_action", SOURCE, "Resume", prepare=job_is("paused"),
         outcome=lambda: job().state == "running"),
    Form("job_action", SOURCE, "Stop", outcome=lambda: job().state in ("stopping", "idle")),
    Form("job_action", SOURCE, "Run now and ignore the windows", prepare=job_is("waiting"),
         outcome=lambda: job().crawl.ignores_windows),
    Form("job_action", SOURCE, "Accept as real",
         outcome=models.FailureGroup.objects.filter(accepted=True).exists),
    Form("job_action", SOURCE, "Crawl them anyway",
         outcome=models.AddressFamily.objects.filter(state="lifted").exists),
    Form("trap_rule", f"{SOURCE}traps/<trap_id>/rule/", "Confirm and save",
         outcome=lambda: job().source.rules.count() == 2),
    Form("branch_rule", "", "Save, and let the next crawl decide", prepare=rule_for_the_host,
         outcome=lambda: job().source.rules.count() == 2),
    Form("forget_version", "", "Delete the earlier version", prepare=a_changed_document,
         outcome=did("Delete the earlier version")),
    Form("source_move", "", "Move the source", prepare=previewing_a_move,
         outcome=lambda: len(resting().moves) == 1),
    Form("source_undo", f"{SOURCE}history/<entry_id>/undo/", "Confirm and save",
         outcome=did("Undid a change")),
    Form("application", f"{SOURCE}applications/<application_id>/", "Confirm and save",
         outcome=did("Added the rules for WordPress")),
    Form("application", SOURCE, "Dismiss", outcome=did("Dismissed the rules for WordPress")),
    Form("all_jobs", "/sources/all/full/", "Start full crawl (2)", outcome=has_one_crawl),
    Form("all_jobs", "/sources/all/tag/", "Add tags (",
         confirming("Preview", typing("#id_tags", "new")),
         outcome=lambda: job().source.tags == ["new"]),
    Form("source_index", f"{SOURCE}index/reindex/", "Reindex", outcome=did("Reindex")),
    Form("source_index", f"{SOURCE}index/resend/", "Resend", outcome=did("Resend")),
    Form("source_delete", f"{SOURCE}delete/", "Delete the source",
         outcome=lambda: job().state == "deleting"),
    Form("source_login", "", "Trust this certificate", confirming("Save and test connection"),
         with_an_unknown_certificate, models.Login.objects.exclude(trusted={}).exists),
    Form("held", f"{SOURCE}held/", "Remove them", outcome=did("Approve")),
    Form("held", f"{SOURCE}held/", "Check them again", outcome=changes_nothing),
    Form("documents", f"{SOURCE}documents/", "Check all now", outcome=did("Check")),
    Form("document", "/documents/<document_id>/", "Check now", outcome=did("Check")),
    Form("retry", f"{SOURCE}documents/", "Retry the ticked", tick, outcome=did("Retry")),
    Form("exclude", f"{SOURCE}documents/?state=failed", "Exclude, and remove",
         confirming("Exclude and remove the ticked", tick),
         outcome=lambda: job().source.rules.count() == 2),
    Form("explain", "", "Fetch now", outcome=changes_nothing,
         prepare=lambda: f"/explain/?address={job().source.start_addresses.get().address}"),
    Form("schedule_edit", f"{SOURCE}edit/", "Delete schedule", dialog="Edit schedule",
         outcome=gone(lambda: job().schedules)),
    Form("quota_edit", "/quotas/<quota_id>/", "Delete quota",
         outcome=lambda: models.Quota.objects.count() == 1),
    Form("quotas", "/quotas/", "Count again", outcome=changes_nothing,
         prepare=lambda: models.RulebookState.objects.update(count_cursor=None) and None),
    Form("host", "/hosts/<host_id>/", "Pause this host",
         outcome=lambda: hosts(paused=True).exists()),
    Form("host", "/hosts/<host_id>/", "Read robots.txt again", outcome=changes_nothing),
    Form("host", "/hosts/<host_id>/", "Drop the old rules", prepare=with_old_robots,
         outcome=lambda: hosts(robots_kept_since=None).exists()),
    Form("host_rule_edit", "/hosts/rules/<rule_id>/", "Delete rule",
         outcome=gone(models.HostRule.objects.all)),
    Form("host_rule_edit", "/hosts/rules/", "Move rule 1 down",
         prepare=lambda: [models.HostRule.objects.create(pattern=f"{n}.test", position=n)
                          for n in (1, 2)] and None,
         outcome=lambda: models.HostRule.objects.all()[1].pattern == "domain:example.test"),
    Form("output", "", "Test connection", prepare=files_page, outcome=changes_nothing),
    Form("output", "", "Audit now", prepare=files_page,
         outcome=lambda: files().audits.count() == 2),
    Form("output", "", "Repair", prepare=with_a_missing_document,
         outcome=lambda: files().audits.get().repairs),
    Form("output", f"{OUTPUT}refused/", "Send all of these again", outcome=did("Resend refused")),
    Form("output_reindex", f"{OUTPUT}reindex/", "Reindex", outcome=did("Reindex")),
    Form("output_resend", f"{OUTPUT}resend/", "Resend", outcome=did("Resend")),
    Form("output_embed_again", f"{OUTPUT}embed-again/", "Embed again", prepare=with_a_model,
         outcome=did("Embed again")),
    Form("output_reset", f"{OUTPUT}reset/", "Remove", typing("#name", "picky"),
         outcome=did("Reset")),
    Form("output_decision", f"{OUTPUT}restricted/", "Remove", prepare=with_held_removals,
         outcome=models.Output.objects.filter(name="picky", restricted="withheld").exists),
    Form("output_delete", f"{OUTPUT}delete/", "Delete the output", outcome=did("Deleted")),
    Form("channel_edit", "/system/alerts/channels/<channel_id>/", "Delete channel",
         outcome=gone(models.AlertChannel.objects.all)),
    Form("team_edit", "/system/teams/<team_id>/", "Delete team",
         outcome=lambda: models.Team.objects.count() == 1),
    Form("promoted_edit", PROMOTED, "Delete promoted result",
         outcome=gone(models.PromotedResult.objects.all)),
    Form("person", "/system/people/", "Remove viewer",
         outcome=gone(lambda: User.objects.filter(username="viewer"))),
    Form("provider", "/system/sign-in/provider/", "Remove the sign-in provider",
         outcome=gone(models.Provider.objects.all)),
    Form("invitation_withdraw", "/system/people/", "Withdraw",
         outcome=gone(models.Invitation.objects.all)),
    Form("tokens", "/system/tokens/", "Revoke",
         outcome=gone(lambda: models.Token.objects.filter(revoked_at=None))),
    Form("sample_try", "", "Try it on a sample site", prepare=with_no_source,
         outcome=lambda: Job.objects.count() == 1),
    Form("sample_change", SOURCE, "Edit, add and delete", prepare=with_the_sample,
         outcome=changes_nothing),
]  # fmt: skip
