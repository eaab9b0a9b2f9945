"""A model that is slow, dead or wrong, and what is stored of its work."""

import math
import shutil
import threading

import pytest
from django.db.models import Q
from django.utils import timezone

from jobs.engine.delivery import setbacks
from jobs.engine.delivery.dispatcher import Dispatch, deliver
from jobs.engine.delivery.output_status import status_of
from jobs.engine.diagnostics.concerns import concerns
from jobs.engine.lifecycle import control
from jobs.engine.manage import outputs
from jobs.engine.system import retention
from jobs.models import Embedding, Vector, VectorUse
from jobs.outputs import embedders
from jobs.outputs.base import Down
from jobs.outputs.embedders import local
from jobs.store import deliveries
from tests.crawler import run_crawl, within
from tests.outputs.conftest import sections
from tests.outputs.embedding_server import TOKEN, vector_of
from tests.outputs.places import InFolder
from tests.outputs.test_passages import assert_in_step, in_order
from tests.site import error, fan, html


@pytest.mark.slow
def test_a_hanging_model_holds_up_no_crawl_no_other_output_and_no_removal(
    crawled, folder, webhook, model
):
    crawler, asked, answers = crawled(fan(3)), threading.Event(), threading.Event()
    folder.add(passages=True, **model.settings())
    webhook.add()
    crawler.settle()
    model.before = lambda call: asked.set() or (answers.wait(30) and None)
    crawler.site.pages["/1"] = html("edited")
    go_on = within(20)

    def crawl_until(dispatch, condition):
        crawl = control.take_over(crawler.job_id, timezone.now(), False, False)
        assert run_crawl(crawl, go_on, dispatch).ending == "finished"
        while go_on() and not condition():
            dispatch.take_on(Q())
            dispatch.step(0.01)

    with Dispatch() as dispatch:
        crawl_until(dispatch, asked.is_set)
        crawler.site.pages["/2"] = error(404)
        crawl_until(dispatch, lambda: len(folder.bodies()) == len(webhook.bodies()) == 3)
        assert "edited" in str(webhook.held())
        assert "edited" not in str(folder.held())
        assert status_of(folder.state(), timezone.now()).unembedded == 1
        answers.set()
        crawl_until(dispatch, lambda: "edited" in str(folder.held()))
    assert_in_step(folder)


@pytest.mark.slow
def test_a_crawl_waits_out_a_silent_model_once_for_all_its_outputs(
    crawled, folder, webhook, model, monkeypatch
):
    crawler = crawled(fan(1))
    monkeypatch.setattr(setbacks, "STRETCH_SECONDS", 0)  # so any failure is a slow one
    model.before = lambda call: (504, {})
    folder.add(passages=True, **model.settings())
    webhook.add(passages=True, **model.settings())
    crawler.settle()
    assert (len(model.calls), Embedding.objects.filter(failures=1).count()) == (1, 2)
    model.before = lambda call: None
    crawler.crawl()
    assert_in_step(folder)
    assert_in_step(webhook)


def _first(**values):
    return lambda data: [data[0] | values, *data[1:]]


@pytest.mark.parametrize(
    ("alter", "told"),
    [
        (lambda data: data[:-1], "gave 2 vectors for 3 texts"),
        (_first(index=1), "numbers its vectors wrongly"),
        (_first(embedding=[1.0] * 5), "a vector of 5 numbers, and others of 16"),
        (_first(embedding=[math.nan] * 16), "finite numbers"),
        (_first(embedding=[1e300] * 16), "finite numbers"),
        (_first(embedding=None), "finite numbers"),
        (lambda data: "none", "does not answer as OpenAI’s"),
    ],
)
def test_a_wrong_answer_is_refused(model, alter, told):
    embedder = embedders.embedder(f"{model.url}/v1", "words-16", TOKEN, "")
    assert embedder.check() == 16
    model.alter = alter
    with pytest.raises(Down, match=told):
        embedder.embed(["one", "two", "three"], suspects_texts=False)
    embedder.close()


def test_a_failing_model_is_shown_and_the_output_catches_up(crawled, folder, model, visit, clock):
    crawler = crawled({"/": sections(3)})
    model.before = lambda call: (401, {"error": {"message": f"No {TOKEN} at {model.url}"}})
    page = folder.add(passages=True, **model.settings()).get_absolute_url()
    crawler.settle()
    shown = Embedding.objects.get().error
    assert ("credentials" in shown, TOKEN in shown, model.url in shown) == (True, False, False)
    assert "Its embedding model is down" in visit(page).text()
    assert shown in [concern.text for concern in concerns(timezone.now())]
    assert "The embedding model fails" in outputs.try_connection(folder.output).verdict

    model.before = lambda call: (429, {}, ("Retry-After", "600"))
    clock.skip(seconds=60)
    deliver(60)
    model.before, model.alter = lambda call: None, lambda data: data[::-1]
    clock.skip(seconds=500)
    deliver(60)
    assert folder.bodies() == {}
    clock.skip(seconds=101)
    deliver(60)
    assert_in_step(folder)
    assert "3 passages embedded 0 reused" in visit(page).text()
    assert status_of(folder.state(), timezone.now()).status.tone == "good"


@pytest.mark.parametrize("status", [400, pytest.param(500, marks=pytest.mark.slow)])
def test_a_text_that_the_model_fails_on_holds_up_no_other(
    crawled, folder, model, monkeypatch, status
):
    monkeypatch.undo()
    crawler = crawled({**fan(3), "/1": html("long " * 60), "/2": html("poison")})

    def refuse(call):
        is_bad = any(len(one) > 200 or one in "This is poison." for one in call.json["input"])
        return (status, {"error": {"message": "Too long"}}) if is_bad else None

    model.before = refuse
    folder.add(passages=True, **model.settings())
    crawler.settle()
    (refused,) = deliveries.refused(folder.output.pk)
    assert (refused.document.address, "Too long" in refused.refusal) == (
        crawler.address("/2"),
        True,
    )
    _, long, _ = in_order(folder)
    assert long["vector"] == pytest.approx(vector_of(long["text"][: len(long["text"]) // 2 + 1]))


@pytest.mark.slow
def test_a_model_that_changes_under_its_name_is_stopped_until_all_is_embedded_again(
    crawled, folder, webhook, model, visit
):
    crawler = crawled(fan(2))
    other = webhook.add(passages=True, **model.settings())
    page = folder.add(passages=True, **model.settings()).get_absolute_url()
    crawler.settle()
    model.alter = lambda data: [one | {"embedding": [1, 2]} for one in data]
    crawler.crawl({"/1": html("edited")})
    assert "a vector of 2 numbers, and others of 16" in visit(page).text()
    asked = visit(f"{page}embed-again/").text()
    assert "asked for 2 passages again" in asked
    assert f"new vectors too: {other.name}" in asked
    model.take()
    visit(f"{page}embed-again/", go="")
    crawler.settle()
    assert [body["vector"] for body in in_order(folder)] == [[1, 2]] * 3
    assert [body["vector"] for body in in_order(webhook)] == [[1, 2]] * 3

    folder.edit(passages=True)
    folder.edit(passages=True, **model.settings())
    crawler.settle()
    assert [body["vector"] for body in in_order(folder)] == [[1, 2]] * 3
    assert len(model.take()) == 3


@pytest.mark.slow
def test_outputs_share_vectors_which_go_a_week_after_their_last_use(
    crawled, folder, model, clock, tmp_path
):
    crawler, other = crawled(fan(2)), InFolder(tmp_path / "other")
    folder.add(passages=True, **model.settings())
    other.add(name="other", passages=True, **model.settings())
    crawler.settle()
    assert_in_step(other)
    assert len(model.take()) == 3

    def left_after(days):
        crawler.settle()
        deliver(60)
        clock.skip(days=days)
        retention.prune(60, timezone.now())
        return Vector.objects.count()

    crawler.crawl({"/2": error(404)})
    outputs.delete(other.output, timezone.now())
    assert (left_after(6), left_after(2)) == (3, 2)
    folder.edit(passages=True)
    assert (left_after(8), VectorUse.objects.count()) == (0, 0)


def test_restricted_text_never_reaches_the_model_of_an_output_that_withholds_it(
    share, folder, model
):
    share.write("later", 0o644)
    model.before = lambda call: (503, {})
    folder.add(passages=True, **model.settings())
    share.crawl()
    share.chmod("later", 0o600)
    share.crawl()
    model.before = lambda call: None
    share.settle()
    assert (model.take(), folder.access()) == (["The public text."], {"public": "everyone"})
    assert not any(b"private" in call.body for call in model.calls)


def test_a_document_that_loses_readers_does_not_wait_for_the_model(share, webhook, model):
    share.write("edited", 0o644)
    webhook.add(passages=True, restricted="filtered", **model.settings())
    share.crawl()
    private = webhook.access()["private"]
    model.before = lambda call: (503, {})
    share.chmod("public", 0o600)
    share.write("edited", 0o600, "Now it is secret.")
    share.write("private", 0o600, "Its readers are the same.")
    share.crawl()
    held = webhook.access()
    assert held.pop("edited", private) == private  # its rights may have been sent before its text
    assert held == {"public": private, "private": private}
    model.before = lambda call: None
    share.settle()
    assert webhook.access() == dict.fromkeys(("public", "private", "edited"), private)
    assert_in_step(webhook)


def test_restricted_documents_stay_while_an_output_waits_for_its_first_vectors(
    share, webhook, model
):
    webhook.add(restricted="filtered")
    share.crawl()
    before = webhook.access()
    model.before = lambda call: (503, {})
    webhook.edit(passages=True, restricted="filtered", **model.settings())
    share.settle()
    assert (webhook.access(), len(before)) == (before, 2)


@pytest.mark.slow
def test_a_local_model_runs_by_any_of_its_names_or_from_a_folder(
    crawled, folder, settings, tmp_path
):
    settings.HOME = tmp_path
    crawler = crawled({**fan(2), "/1": html("a kitten"), "/2": html("a young cat")})
    folder.add(passages=True, embedding_model="all-MiniLM-L6-v2")
    crawler.settle()
    home, kitten, cat = (body["vector"] for body in in_order(folder))
    assert (len(cat), math.dist(kitten, cat) < 0.8 * math.dist(home, cat)) == (384, True)

    for name in ("sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"):
        folder.edit(passages=True, embedding_model=name)
        crawler.settle()
        assert Embedding.objects.get().embedded == 3
    (downloaded,) = (tmp_path / "models").glob("Xenova*")
    folder.edit(passages=True, embedding_model=str(shutil.move(downloaded, tmp_path / "own")))
    crawler.settle()
    assert Embedding.objects.get().embedded == 6
    assert in_order(folder)[2]["vector"] == pytest.approx(cat, abs=1e-5)
    folder.edit(passages=True, embedding_model=str(tmp_path))
    assert "holds no ONNX model" in outputs.try_connection(folder.output).verdict


def test_the_settings_through_the_api(api, model, monkeypatch):
    def problem(method, path, body):
        return str(api(method, path, body, status=422))

    embedding = {"url": f"{model.url}/v1", "model": "words-16", "token": TOKEN}
    new = {"name": "Files", "kind": "folder", "path": "files", "embedding": embedding}
    shown = api("POST", "/outputs", new, status=201)
    path, settings = f"/outputs/{shown['id']}", shown["settings"]
    assert (settings["passages"], settings["embedding"]["token"]) == (True, "(stored)")
    api("PATCH", path, settings)
    api("PATCH", path, {"embedding": {"model": "words-24"}})
    assert "The model gives vectors of 24 numbers." in api("POST", f"{path}/test")["notes"]

    moved = {"embedding": {"url": f"https://127.0.0.1:{model.server_port}/v1"}}
    assert "stored for another server" in problem("PATCH", path, moved)
    assert "needs passages" in problem("PATCH", path, {"passages": False})
    solr = {"name": "Solr", "kind": "solr", "url": f"{model.url}/solr", "passages": True}
    assert "Solr cannot carry passages" in problem("POST", "/outputs", solr)
    monkeypatch.setattr(local, "find_spec", lambda name: None)
    assert ".[embeddings]" in problem("PATCH", path, {"embedding": {"url": ""}})

    assert api("PATCH", path, {"embedding": None})["embedding"] is None
    again = api("PATCH", path, {"embedding": {"url": embedding["url"], "model": "words-16"}})
    assert again["settings"]["embedding"]["token"] == ""
