"""Every example of the API's docs and of the manual works as it stands. Nothing is crawled."""

import json
import re
import shlex

import pytest
from django.db import transaction
from django.test import Client

from jobs.engine.delivery import audits
from jobs.models import Audit, Document, Output, PromotedResult, Team
from jobs.store import db_clock
from tests.commands.test_crawl import run
from tests.crawler import add_rule, set_quotas
from tests.outputs.embedding_server import EmbeddingServer
from tests.outputs.places import save_output
from tests.site import fan
from tests.test_manual import PAGES


def _prefilled(parameter):
    """What Swagger UI puts into its field."""
    schema = parameter["schema"]
    given = [parameter.get("example"), schema.get("default"), schema.get("example")]
    given += schema.get("enum", [])[:1] if parameter.get("required") else []
    return next((value for value in given if value not in (None, "")), None)


def of_the_docs(document, ids):
    """Only ids are left for the reader to fill in."""
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            values = {"path": {}, "query": {}, "header": {}}
            for parameter in operation["parameters"]:
                value = ids.get(parameter["name"], _prefilled(parameter))
                assert value is not None or not parameter.get("required"), (path, parameter["name"])
                if value is not None:
                    values[parameter["in"]][parameter["name"]] = value
            content = operation.get("requestBody", {}).get("content", {}).get("application/json")
            body = json.dumps(content["example"]) if content else ""
            yield method, path.format(**values["path"]), values["query"], body


def of_the_manual(source_id, trap_id):
    text = "".join(PAGES.values()).replace("\\\n", "")
    for words in map(shlex.split, re.findall(r"(?m)^curl .*/api/v1/.*", text)):
        path = next(word[word.index("/api/v1/") :] for word in words if "/api/v1/" in word)
        body = words[words.index("--json") + 1] if "--json" in words else ""
        yield "post" if body else "get", path, None, body
    for method, path in re.findall(r"`([A-Z]+) (/api/v1/\S+)`", text):
        yield method, path.replace("ID", str(source_id)).replace("TRAP", str(trap_id)), None, ""


@pytest.mark.slow
def test_each_example_is_taken(crawled, settings, tmp_path, request):
    settings.HOME, crawler = tmp_path, crawled(fan(30))
    request.addfinalizer((model := EmbeddingServer()).__exit__)
    mine = {"name": "mine", "path": "mine", "passages": True, **model.settings()}
    output = save_output(Output(kind="folder"), **mine)
    crawler.crawl({"/": fan(0)["/"]})
    crawler.approve()
    crawler.crawl(fan(30))
    last = crawler.crawl({"/": fan(0)["/"]})
    audits.ask(output, audits.ASKED, False, db_clock.now())
    crawler.settle()
    set_quotas("a.test#5")
    trap = crawler.job.families.create(key=1, kind="series", state="cut", cut_at=db_clock.now())
    Document.objects.filter(pk=crawler.document("/").pk).update(family=1, is_trap=True)
    client = Client(headers={"Authorization": f"Bearer {run('token', 'docs').strip()}"})
    ids = {
        "source_id": crawler.source.pk,
        "schedule_id": crawler.schedule("full").pk,
        "crawl_id": last.pk,
        "removal_id": crawler.job.removals.get().pk,
        "document_id": crawler.document("/").pk,
        "output_id": output.pk,
        "audit_id": Audit.objects.get().pk,
        "quota_id": client.get("/api/v1/quotas").json()["items"][0]["id"],
        "trap_id": trap.pk,
        "team_id": Team.objects.create(name="Docs").pk,
        "promoted_id": PromotedResult.objects.create(
            queries=["news"], title="News", address="https://news.test/"
        ).pk,
        "rule_id": add_rule("a.test", delay=1).pk,
    }
    documented = list(of_the_docs(client.get("/api/v1/openapi.json").json(), ids))
    told = list(of_the_manual(crawler.source.pk, trap.pk))
    assert (len(documented) > 40, len(told) >= 3) == (True, True)
    for method, path, query, body in documented + told:
        with transaction.atomic():
            if path.endswith("/move"):  # a dry run, which sends no request
                crawler.source.start_addresses.update(address="https://intranet.example.com/")
            answer = client.generic(
                method.upper(), path, body, "application/json", query_params=query
            )
            transaction.set_rollback(True)
        assert answer.status_code < 300, (method, path, answer.text)
