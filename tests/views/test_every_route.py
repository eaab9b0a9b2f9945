"""What must hold for all routes, so that a new one cannot be forgotten."""

import csv
import io
import re

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from jobs import models
from jobs.engine.delivery import erasing
from jobs.engine.manage import outputs, sources
from jobs.engine.people import accounts
from jobs.engine.system import alerts
from jobs.policy.common.roles import Role
from jobs.store import leases
from tests.furnished import SECRET, admin_screens, filled, routes, screens

pytestmark = pytest.mark.slow

SEARCHER, VIEWER, OPERATOR, ADMINISTRATOR = Role
MEMBERS = ("editor", "outsider")
OPEN = {"healthz", "login", "setup", "invitation", "provider_start", "provider_return"}
# Whatever is not listed takes a viewer to see, and an administrator to change.
OPERATORS = "job_action source_index all_jobs retry output_reindex output_resend sample_change"
ADMINISTRATORS = """source_add source_suggest source_judge forecast source_delete schedule_add
schedule_edit exclude host_rule_add quota_add quota_paste output_add output_edit output_delete
output_embed_again
output_decision output_reset sample_try channel_add channel_edit people person person_identities
invitation_withdraw sign_in directory provider trap_rule search_reports synonyms promoted_results
promoted_add promoted_edit search_settings teams team_add team_edit forget_version branch_rule
source_move source_undo application source_duplicate"""
POSTED_BY_OPERATORS = f"{OPERATORS} explain documents held document host quotas output"
FOR_SEARCHERS = "dashboard search search_suggestions password logout"
POSTED_BY_VIEWERS = """sources job start_addresses report source_history crawl log week hosts
removal host_rules outputs refused audit workers alerts history tokens source_map"""
TO_SEE = dict.fromkeys(FOR_SEARCHERS.split(), SEARCHER)
TO_SEE |= dict.fromkeys(OPERATORS.split(), OPERATOR)
TO_SEE |= dict.fromkeys(ADMINISTRATORS.split(), ADMINISTRATOR)
TO_POST = dict.fromkeys(POSTED_BY_OPERATORS.split(), OPERATOR)
TO_POST |= dict.fromkeys(POSTED_BY_VIEWERS.split(), VIEWER)
TO_POST |= dict.fromkeys(FOR_SEARCHERS.split(), SEARCHER)
# What an editor of the source's team may do besides what a viewer may.
OF_A_SOURCE = """job_action source_index documents held document source_edit source_properties
source_login forecast trap_rule branch_rule source_move source_undo application
source_duplicate source_delete schedule_add schedule_edit"""
# These name no source in their path. tests/teams holds them to the sources that they touch.
OF_ANY_TEAM = "explain all_jobs retry exclude source_add source_suggest source_judge"
OF_A_SOURCE_IN_THE_API = r"/api/v1/(sources|jobs)/\d"
OF_ANY_TEAM_IN_THE_API = ("/api/v1/sources", "/api/v1/changes")
FOR_OPERATORS_IN_THE_API = r"POST .*/(jobs/.*|changes|outputs/\d+/(test|audits|resend))$"


def person(role):
    """`role` may also be "editor", of the main source's team, or "outsider", of another."""
    return User.objects.get(username=getattr(role, "label", role))


def signed_in(role):
    (client := Client()).force_login(person(role), "jobs.views.access.RoleBackend")
    return client


def with_token(role, read_only=False):
    token = models.Token(user=person(role), read_only=read_only)
    return Client(headers={"Authorization": f"Bearer {accounts.issue(token, timezone.now())}"})


def held_by(role, is_of_a_source, is_of_any_team):
    """The role that a member of a team counts as on a route."""
    if role not in MEMBERS:
        return role
    return ADMINISTRATOR if is_of_any_team or (is_of_a_source and role == "editor") else VIEWER


def status(client, method, path):
    with transaction.atomic():
        response = client.generic(method, path, "{}" * path.startswith("/api/"), "application/json")
        transaction.set_rollback(True)
    assert response.status_code < 500, path
    return response.status_code


def operations(client):
    for path, methods in client.get("/api/v1/openapi.json").json()["paths"].items():
        for method in methods:
            yield method.upper(), filled(path.translate(str.maketrans("{}", "<>")))


def test_no_route_answers_without_a_login_or_a_token(client, db):
    found = [route for route, name in routes() if name not in OPEN]
    assert len(found) > 200
    for route in found:
        path = re.sub(r"\(\?P<app_label>.*?\)", "jobs", route)
        path = re.sub(r"\(\?P<.*?\)|<.*?>", "1", path).replace("^", "").rstrip("$")
        for method in ("GET", "POST", "DELETE"):
            response = client.generic(method, path)
            is_for_tokens = path.startswith(("/api/", "/metrics", "/mcp"))
            assert (
                response.status_code == 401 if is_for_tokens else "login/" in response["Location"]
            ), path


def test_each_screen_is_held_to_its_role(furnished):
    clients = {role: signed_in(role) for role in (*Role, *MEMBERS)}
    for route, name in routes():
        if name in {*OPEN, "metrics", "mcp"} or route.startswith(("/admin/", "/api/")):
            continue
        path = filled(route)
        for role in clients:
            client = signed_in(role) if name == "logout" else clients[role]
            refused = [status(client, method, path) == 403 for method in ("GET", "POST")]
            needed = [TO_SEE.get(name, VIEWER), TO_POST.get(name, ADMINISTRATOR)]
            held = held_by(role, name in OF_A_SOURCE.split(), name in OF_ANY_TEAM.split())
            assert refused == [held < least for least in needed], (name, role)


def test_each_operation_of_the_api_is_held_to_its_role(furnished):
    clients = [(role, with_token(role)) for role in (*Role, *MEMBERS)]
    clients.append((VIEWER, with_token(ADMINISTRATOR, read_only=True)))
    clients.append((SEARCHER, with_token(SEARCHER, read_only=True)))
    found = list(operations(with_token(VIEWER)))
    assert len(found) > 40
    for method, path in found:
        is_operated = re.match(FOR_OPERATORS_IN_THE_API, f"{method} {path}")
        needed = VIEWER if method == "GET" else OPERATOR if is_operated else ADMINISTRATOR
        needed = ADMINISTRATOR if path.startswith(("/api/v1/search/", "/api/v1/teams")) else needed
        needed = SEARCHER if path in ("/api/v1/search", "/api/v1/search/suggestions") else needed
        for role, client in clients:
            is_of_a_source = re.match(OF_A_SOURCE_IN_THE_API, path)
            held = held_by(role, is_of_a_source, path in OF_ANY_TEAM_IN_THE_API)
            assert (status(client, method, path) == 403) == (held < needed), (method, path, role)


@pytest.mark.parametrize("role", [VIEWER, OPERATOR, "outsider"], ids=str)
def test_django_admin_is_held_to_the_same_roles(furnished, role):
    client = signed_in(role)
    for path in admin_screens():
        assert status(client, "GET", path) == (403 if "historyentry" in path else 200), path
        if path.endswith("/change/"):
            assert status(client, "POST", path) == 403, path
            assert status(client, "POST", path.replace("change/", "delete/")) == 403, path
    client.post("/admin/jobs/job/", {"action": "pause", "_selected_action": furnished.job_id})
    assert furnished.job.state == ("paused" if role == OPERATOR else "running")


def test_a_searcher_has_no_django_admin_no_docs_of_the_api_and_no_metrics(furnished):
    User.objects.filter(username="searcher").update(is_staff=True)  # as a shell may leave it
    client = signed_in(SEARCHER)
    for path in (*admin_screens()[1:], "/api/v1/", "/api/v1/docs", "/api/v1/openapi.json"):
        assert status(client, "GET", path) == 403, path
    assert "/admin/jobs/" not in client.get("/admin/").text
    assert status(with_token(SEARCHER), "GET", "/metrics") == 403


def test_hostile_text_stays_text_and_no_secret_is_shown(furnished):
    client, shown, tables = signed_in(ADMINISTRATOR), 0, set()
    fetched = client.post(
        f"/explain/?address={furnished.address('/')}", {"fetch": furnished.source.pk}
    )
    assert b"X-Note" in fetched.content
    pages = {path: client.get(path) for path in (*screens(), *admin_screens())}
    for path, response in (*pages.items(), ("fetch now", fetched)):
        assert response.status_code == 200, path
        assert "default-src 'none'" in response["Content-Security-Policy"]
        tree = LexborHTMLParser(page := response.content.decode())
        assert not tree.css("[data-hostile], script:not([src]):not([type*=json])"), path
        assert not re.search(rf"[\x00-\x08\x1b]|{SECRET}", page), path
        shown += "data-hostile" in page
        tables |= {path + link.attrs["href"] for link in tree.css("a[href*='format=csv']")}
    assert (shown > 40, len(tables) > 8) == (True, True)
    quoted = 0
    for path in tables:
        text = b"".join(client.get(path).streaming_content).decode("utf-8-sig")
        cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
        assert not [cell for cell in cells if re.search(r"^\s*[-=+@]|[\x00-\x1f]", cell)], path
        quoted += any(cell.startswith(("'=", "'@")) for cell in cells)
    assert quoted >= 4


def test_the_furnished_installation_has_every_kind_of_row(furnished):
    kinds = apps.get_app_config("jobs").get_models()
    assert [model.__name__ for model in kinds if not model.objects.exists()] == ["Directory"]


def _multiply(total, source_id):
    """Copies rows until each list has that many."""

    def copies(rows, **changes):
        row, model = rows.order_by("pk").first(), rows.model
        values = {f.attname: getattr(row, f.attname) for f in model._meta.fields[1:]}
        values.pop("state" if model is models.Document else "", None)
        return model.objects.bulk_create(
            model(**values | {name: make(n) for name, make in changes.items()})
            for n in range(rows.count(), total)
        )

    def text(n):
        return f"copy {n}"

    def digest(n):
        return f"{n:032x}"

    job, now = models.Job.objects.get(source=source_id), timezone.now()
    made = copies(models.ContentSource.objects.all(), name=text, uuid=digest)
    jobs = models.Job.objects.bulk_create(models.Job(source=source) for source in made)
    models.Output.objects.get(name="picky").jobs.add(*jobs)
    models.Schedule.objects.bulk_create(
        models.Schedule(job=one, kind="full", zone="UTC", first_day=now.date()) for one in jobs
    )
    hosts = copies(models.Host.objects.all(), origin=lambda n: f"http://{n}.test")
    counts = models.HostCount.objects.filter(job=job).values().first() | {"id": None}
    models.HostCount.objects.bulk_create(
        models.HostCount(**counts | {"host_id": host.pk}) for host in hosts
    )
    documents = models.Document.objects.filter(job=job, is_start=False)
    copies(documents.filter(state="failed"), key=int, due_at=lambda n: now, size=int)
    copies(documents.filter(verdict_reason__contains="trap"), key=lambda n: -n)
    copies(models.Delivery.objects.exclude(refusal=""), key=digest)
    copies(models.Output.objects.filter(kind="folder"), name=text)
    copies(models.Quota.objects.all(), key=int)
    copies(models.Alert.objects.all(), key=text)
    copies(models.PromotedResult.objects.all(), address=lambda n: f"https://{n}.test/")
    copies(models.QueryCount.objects.all(), query=text)
    copies(models.Token.objects.all(), digest=digest)
    copies(models.Team.objects.all(), name=text)
    copies(User.objects.all(), username=text)
    copies(job.crawls.all())
    copies(job.removals.all())
    for model in (models.LogEntry, models.HistoryEntry, models.Difference, models.HostRule):
        copies(model.objects.all())


def test_no_list_takes_more_queries_for_more_rows(furnished, clock):
    clock.skip(minutes=1)  # a job that has come to look stalled takes one more
    clock.stop()
    browser, program = signed_in(ADMINISTRATOR), with_token(ADMINISTRATOR)
    pages = [(browser, path) for path in (*screens(), *admin_screens())]
    previews = "/rule/|/applications/"  # they read in chunks
    pages = [page for page in pages if not re.search(previews, page[1])]
    pages += [(program, path) for method, path in operations(program) if method == "GET"]
    pages.append((program, "/metrics"))

    def queries(client, path):
        with CaptureQueriesContext(connection) as made:
            assert client.get(path).status_code in (200, 422), path
        return len(made)

    _multiply(10, furnished.source.pk)
    few = {path: min(queries(client, path), queries(client, path)) for client, path in pages}
    _multiply(1000, furnished.source.pk)
    for _ in range(2):  # once in a while, a request also notes that its token was used
        pages = [(client, path) for client, path in pages if queries(client, path) > few[path]]
    assert [path for _, path in pages] == []


def test_no_link_leads_to_what_was_deleted(furnished):
    def dead_links():
        pages = [client.get(path) for path in lists]
        trees = [LexborHTMLParser(page.text) for page in pages if page.status_code == 200]
        links = {a.attrs["href"] for tree in trees for a in tree.css("main a[href^='/']")}
        assert len(links) > 30
        return sorted(link for link in links if client.get(link).status_code == 404)

    client, lists, now = signed_in(ADMINISTRATOR), screens(), timezone.now()
    models.Output.objects.filter(name="picky").update(failing_since=now, trouble="down")
    models.Audit.objects.update(missing=1, repairs=False)
    alerts.review(now, is_last_look=True)
    assert {"held", "down", "differs"} <= {a.key.split()[0] for a in models.Alert.objects.all()}
    sources.delete(furnished.source, now)
    assert dead_links() == []
    for output in models.Output.objects.filter(name__in=["picky", "files"]):
        outputs.delete(output, now)
        leases.take(models.Output, [output.pk], leases.new_token(), now)
    assert dead_links() == []
    furnished.settle()
    for output in models.Output.objects.filter(deleting=True):
        while output.pk:
            erasing.erase_some(output)
    assert dead_links() == []
