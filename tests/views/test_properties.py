import pytest

from jobs.models import DocumentText
from jobs.sample.files import docx, pdf
from tests.site import Answer, html


def product(name, price, tags, date):
    head = f"""<meta property="og:type" content="product"><meta name="keywords" content="{tags}">
        <script type="application/ld+json">{{"@graph": [{{"datePublished": "{date}",
        "author": {{"name": "Zoë Brandt"}}}}]}}</script>"""
    return Answer(
        html(name, head=head).body + f"<b class=price>{price}</b>", headers={"X-Team": "Yard"}
    )


@pytest.fixture
def shop(crawled):
    pages = {
        "/hook": product("hook", "€ 12,50", "steel, small", "2024-03-19"),
        "/crane": product("crane", "€ 90 000", "steel, very small parts", "01/02/2024"),
        "/get?id=1": Answer(pdf("Manual", ["Check the shackle."])),
        "/rates.pdf": Answer(
            docx("Rates", ["For"], [["Gdynia"]]), headers={"Content-Type": "application/pdf"}
        ),
        "/Broken%20plan.pdf": Answer(
            b"%PDF-1.4 no more", headers={"Content-Type": "application/pdf"}
        ),
    }
    return crawled({"/": html("home", *pages), **pages})


def save(visit, crawler, *rows, selectors=""):
    address = f"/sources/{crawler.source.pk}/properties/"
    tree = visit(address).tree
    fields = {
        n.attrs["name"]: n.attrs.get("value") or ""
        for n in tree.css("#mappings > input, #rows input")
    }
    fields |= {node.attrs["name"]: node.text() for node in tree.css("#rows textarea")}
    fields |= {n.parent.attrs["name"]: n.attrs["value"] for n in tree.css("#rows option[selected]")}
    for number, row in enumerate(rows, int(fields["form-INITIAL_FORMS"])):
        fields |= {
            f"form-{number}-{k}": v for k, v in zip(("name", "type", "crawled"), row, strict=True)
        }
    return visit(address, **fields | {"property_selectors": selectors})


def found(visit, query):
    return sorted(node.text().strip() for node in visit(f"/search/?{query}").tree.css(".hit h2"))


def test_documents_are_known_by_their_content_and_a_damaged_one_by_its_name(visit, shop):
    assert found(visit, "q=shackle&type.has=pdf") == ["Manual"]
    assert found(visit, "q=gdynia&type.has=docx") == ["Rates"]
    assert found(visit, "q=rates.pdf") == found(visit, "type.has=doc*") == ["Rates"]
    assert found(visit, "q=broken+plan") == ["Broken plan.pdf"]
    assert shop.reason("/Broken%20plan.pdf").endswith("so it is indexed by its name.")


def test_adding_a_file_type_makes_a_full_crawl_due_which_finds_its_files(crawled):
    manuals = {
        path: Answer(pdf("Manual", [path]), headers={"Content-Type": "application/pdf"})
        for path in ("/a.pdf", "/b")
    }
    crawler = crawled({"/": html("home", *manuals), **manuals}, file_types=["html"])
    assert (crawler.index(), crawler.site.asked()) == ({"/"}, ["/", "/b"])
    crawler.edit(file_types=["html", "pdf"])
    assert crawler.crawl().cause == "file types changed"
    assert crawler.index() == {"/", "/a.pdf", "/b"}


def test_crawled_properties_are_listed_with_samples_and_some_come_mapped(visit, shop):
    listed = visit(f"/sources/{shop.source.pk}/properties/").text("#crawled")
    for row in (
        "og:type product Map",
        "header:x-team Yard Map",
        "jsonld:author.name Zoë Brandt author",
    ):
        assert row in listed
    stored = DocumentText.objects.get(title="hook").properties
    assert stored == {"author": "Zoë Brandt", "date": "2024-03-19", "type": "html"}
    assert "“01/02/2024” could be read two ways" in shop.reason("/crane")


def test_a_mapping_makes_a_full_crawl_due_and_becomes_a_filter(visit, shop):
    assert "Nothing changed" in save(visit, shop).text()
    rows = [("Price", "number", "meta:none, css:price"), ("tags", "list", "meta:keywords")]
    save(visit, shop, *rows, selectors="price = b.price")

    crawl = shop.crawl()

    assert (crawl.kind, crawl.changed) == ("full", 2)
    assert found(visit, "price.from=100") == ["crane"]
    assert found(visit, "price.from=12.5&price.to=12.5") == ["hook"]
    assert found(visit, "tags.has=Small") == ["hook"]
    assert found(visit, "q=this&author.has=zoe") == ["crane", "hook"]
    assert found(visit, "date.from=2024-03-19&date.to=2024-03-19") == ["hook"]
    assert "“cheap”, is not a number" in visit("/search/?price.to=cheap").text()


@pytest.mark.parametrize(
    ("row", "selectors", "cause"),
    [
        (("a b", "text", "meta:a"), "", "plain letters and digits"),
        (("title", "text", "meta:a"), "", "Another property has this name"),
        (("", "text", "meta:a"), "", "Give it a name"),
        (("a", "text", "keywords"), "", "should start with one of"),
        (("a", "text", "css:a"), "a = >>", "is not a CSS selector"),
    ],
)
def test_a_bad_mapping_is_refused(visit, crawler_of, row, selectors, cause):
    crawler = crawler_of({})
    assert cause in save(visit, crawler, row, selectors=selectors).text(".errorlist")
    assert not crawler.source.properties.exists()


def test_a_new_property_needs_a_crawled_one(visit, crawler_of):
    crawler = crawler_of({})
    page = save(visit, crawler, ("team", "text", ""), ("kind", "text", "meta:kind"))
    assert "Give at least one crawled property" in page.text(".errorlist")
    assert not crawler.source.properties.exists()
