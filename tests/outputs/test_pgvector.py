"""The pgvector output on a real PostgreSQL: its queries, its types, and its troubles."""

import json

import pytest
from django.utils import timezone

from jobs.engine.manage import outputs, sources
from jobs.outputs import kinds
from tests.outputs.conftest import on, sections, stored
from tests.outputs.embedding_server import vector_of
from tests.outputs.test_contract import audit
from tests.outputs.test_passages import in_order

pytestmark = pytest.mark.slow


@on("pgvector")
def test_pgvector_finds_the_nearest_passage_that_a_filter_allows(place, crawled, model):
    crawler = crawled({"/": sections(8)})
    place.add(passages=True, **model.settings("words-64"))
    crawler.settle()
    query = json.dumps(vector_of(in_order(place)[5]["text"], 64))
    for values, found in ((["everyone"], [(5,)]), (["r1"], [])):
        allowed = kinds()["pgvector"].access_filter("access", values)
        sql = f"SELECT passage FROM {place.table} WHERE {allowed} ORDER BY vector <=> %s LIMIT 1"
        assert place.engine.run(sql, [query]) == found
    indexes = place.engine.run(
        "SELECT indexdef FROM pg_indexes WHERE tablename = %s", [place.table]
    )
    assert "hnsw (vector vector_cosine_ops)" in str(indexes)


@on("pgvector")
def test_an_audit_of_pgvector_reads_every_type_as_it_was_sent(place, crawler_of):
    head = '<meta name="date" content="2024-03-19"><meta name="n" content="1.5">'
    crawler = crawler_of({"/": sections(2, head=head)})
    with sources.editing(crawler.source, timezone.now()):
        for kind in ("number", "list", "text"):
            crawler.source.properties.create(name=f"a_{kind}", type=kind, crawled=["meta:n"])
    place.add(passages=True)
    crawler.crawl()
    first = in_order(place)[0]
    assert (first["date"][:10], first["a_number"], first["a_list"]) == ("2024-03-19", 1.5, ["1.5"])
    assert audit(place).matching == 2
    with sources.editing(crawler.source, timezone.now()):
        crawler.source.properties.filter(name="a_text").update(type="number")
    crawler.crawl()
    assert audit(place).matching == 2


@on("pgvector")
def test_someone_elses_table_is_never_altered(place, crawled, model):
    crawler = crawled({"/": sections(2)})
    place.engine.run("CREATE EXTENSION IF NOT EXISTS vector")
    place.engine.run(f"CREATE TABLE {place.table} (id text, text text, embedding vector(24))")
    names = {"passages": True, "field_names": "vector = embedding"}
    test = outputs.try_connection(place.add(**names, **model.settings()))
    assert "holds vectors of 24 numbers, and the model gives 16" in test.verdict
    place.edit(**names, **model.settings("words-24"))
    crawler.settle()
    assert [sorted(body) for body in place.bodies().values()] == [["embedding", "id", "text"]] * 2


@on("pgvector")
def test_postgresqls_trouble_is_told_without_the_password(place, crawled, limit):
    crawler = crawled({"/": sections(2)})
    wrong = place.settings["url"].replace("@", ":not-the-one@")
    test = outputs.try_connection(place.add(url=wrong, password=""))
    assert ("password authentication failed" in test.verdict, "not-the-one" in test.verdict) == (
        True,
        False,
    )
    place.edit()
    crawler.settle()
    limit(output_seconds=0.3)
    with place.engine.connect() as other, other.transaction():
        other.execute(f"LOCK TABLE {place.table}")
        crawler.crawl({"/": sections(3)})
    assert "gave no answer in 0.3 s" in place.state().error
    limit(output_seconds=60)
    crawler.settle()
    assert place.held() == stored()
