"""A page reaches nothing that the crawl itself could not, in a local browser or a remote one."""

import pytest

from tests.crawler import Crawler
from tests.rendering.apps import script, shell
from tests.rendering.remote import RemoteBrowser
from tests.rendering.ways_out import TEXT, Listeners
from tests.site import Answer, html, moved

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    yield (browser := RemoteBrowser(tmp_path_factory.mktemp("remote")))
    browser.stop()


@pytest.fixture(params=["local", "remote"])
def either_browser(request, settings):
    if request.param == "remote":
        settings.BROWSER = request.getfixturevalue("remote").address


def trying(**promises):
    """A page that shows what each promise gives, or that it was refused."""
    tries = ", ".join(
        f"(async () => {code})().catch(() => 'refused').then(result => '{name}:' + result)"
        for name, code in promises.items()
    )
    return shell(f"""
        const text = (...asked) => fetch(...asked).then(answer => answer.text());
        const message = (worker) => new Promise((resolve, reject) => {{
          worker.onmessage = (event) => resolve(event.data);
          worker.onerror = reject;
        }});
        const loaded = (tag, src) => new Promise((onload, onerror) => document.body.append(
          Object.assign(document.createElement(tag), {{src, onload, onerror}})));
        Promise.all([{tries}]).then(results => app.append(results.join(" ")));""")


def results(crawler, path="/"):
    return dict(result.split(":") for result in crawler.text(path).split())


def test_nothing_reaches_a_port_that_the_source_does_not_name(crawled, either_browser):
    with Listeners() as listeners:
        crawler = crawled(listeners.pages, rules=[("exclude", "*/framed")])
        assert listeners.reached() == set()
    assert crawler.text("/") == TEXT


def test_a_page_gets_its_own_code_and_data_and_no_more(
    crawler_of, serve_site, tmp_path, either_browser
):
    (file := tmp_path / "local.js").write_text("globalThis.local = 'secret'")
    shared = Answer("shared", headers={"Access-Control-Allow-Origin": "*"})
    other = serve_site({"/": html("other"), "/closed": Answer("closed"), "/shared": shared})
    page = trying(
        worker="message(new Worker('/worker.js'))",
        module="message(new Worker('/module.js', {type: 'module'}))",
        moved_data="text('/old.txt')",
        moved_script="(await loaded('script', '/old.js'), globalThis.moved)",
        shared=f"text('{other.origin}/shared')",
        closed=f"text('{other.origin}/closed')",
        moved_to_closed="text('/away')",
        file=f"text('{file.as_uri()}')",
        file_script=f"(await loaded('script', '{file.as_uri()}'), globalThis.local)",
        moved_to_file="text('/local')",
        font="new FontFace('f', 'url(/unwanted.woff)').load()",
    )
    page.body += f"""<img src=/unwanted.png><video autoplay src=/unwanted.mp4 poster=/unwanted.jpg>
        </video><audio autoplay src=/unwanted.mp3></audio><link rel=icon href=/unwanted.ico>
        <link rel=preload as=image href=/unwanted.gif><style>p {{background: url(/unwanted.svg)}}
        </style><p></p><script>location = "{file.as_uri()}"</script>"""
    pages = {
        "/": page,
        "/worker.js": script("importScripts('/part.js')"),
        "/module.js": script("import '/part.js'"),
        "/part.js": script("fetch('/new.txt').then(answer => answer.text()).then(postMessage)"),
        "/old.txt": moved("/new.txt"),
        "/new.txt": Answer("own", headers={"Content-Type": "text/plain"}),
        "/old.js": moved("/new.js"),
        "/new.js": script("globalThis.moved = 'own'"),
        "/away": moved(f"{other.origin}/closed"),
        "/local": moved(file.as_uri()),
    }
    crawler = crawler_of(pages, starts=["/", f"{other.origin}/"])
    crawler.crawl()
    got = results(crawler)
    allowed = dict.fromkeys(["worker", "module", "moved_data", "moved_script"], "own")
    assert got == dict.fromkeys(got, "refused") | allowed | {"shared": "shared"}
    assert "/closed" in other.asked()
    assert [path for path in crawler.site.asked() if "unwanted" in path] == []


def test_two_sources_share_no_cookies_or_storage(crawled):
    page = trying(
        cookie="[document.cookie, document.cookie = 'script=1; max-age=999'][0]",
        local="[localStorage.length, localStorage.mark = 1][0]",
        session="[sessionStorage.length, sessionStorage.mark = 1][0]",
        database="[(await indexedDB.databases()).length, indexedDB.open('mark')][0]",
        cache="[(await caches.keys()).length, await caches.open('mark')][0]",
        name="[window.name, window.name = 'mark'][0]",
        sent="text('/cookies')",
    )

    def cookies(request):
        sent = "server" in request.headers.get("Cookie", "")
        return Answer(str(sent), headers={"Set-Cookie": "server=1; Max-Age=999"})

    first = crawled({"/": page, "/second": page, "/cookies": cookies})
    (second := Crawler(first.site, "/second")).crawl()
    untouched = dict.fromkeys(["local", "session", "database", "cache"], "0")
    assert results(second, "/second") == untouched | {"cookie": "", "name": "", "sent": "False"}
