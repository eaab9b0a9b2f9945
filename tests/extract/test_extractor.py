import asyncio
import sys

import pytest

from jobs.extract import extractor, helper_processes
from jobs.extract.content import Content
from jobs.extract.extractor import Extractor
from jobs.policy.common.limits import Limits
from jobs.policy.content.results import ExtractOptions
from tests.installation import eventually

# Each paragraph reopens every unclosed tag, so the parser builds some 10^9 elements.
EXPLODES = "<p>" + "".join(f"<b id={n}>" for n in range(20_000)) + "<p>x" * 50_000


def extract_all(markups, limits):
    async def run():
        extractor = Extractor(limits)
        contents = [Content("http://a.test/", "html", markup.encode()) for markup in markups]
        try:
            return await asyncio.gather(*(extractor.extract(c, ExtractOptions()) for c in contents))
        finally:
            await extractor.close()

    return asyncio.run(run())


def test_a_document_that_takes_too_long_fails_alone():
    endless = "<div>" * 2_000_000
    before, bad, after = extract_all(["one", endless, "two"], Limits(extract_seconds=1))
    assert (before.text, after.text) == ("one", "two")
    assert "took more than 1 s (CRAWLADMIN_MAX_EXTRACT_SECONDS)" in bad.reason


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory limit")
@pytest.mark.slow
def test_a_document_that_takes_too_much_memory_fails_alone():
    before, bad, after = extract_all(["one", EXPLODES, "two"], Limits(extract_mb=300))
    assert (before.text, after.text) == ("one", "two")
    assert "300 MB (CRAWLADMIN_MAX_EXTRACT_MB)" in bad.reason


def test_a_long_line_is_shared_out_and_idle_processes_end(monkeypatch):
    started, start = [], extractor.spare_or_new
    monkeypatch.setattr(
        extractor, "spare_or_new", lambda a: started.append(start(a)) or started[-1]
    )
    monkeypatch.setattr(extractor, "_cores", lambda: 2)
    monkeypatch.setattr(extractor, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(helper_processes, "SPARE_SECONDS", 0)

    async def run():
        pool = Extractor(Limits(extract_seconds=59))

        def read(number):
            content = Content("http://a.test/", "html", f"<p>{number}".encode())
            return pool.extract(content, ExtractOptions())

        first = await read(0)
        assert len(started) == 1
        others = await asyncio.gather(*map(read, range(1, 200)))
        await pool.close()
        return [first, *others]

    assert [page.text for page in asyncio.run(run())] == list(map(str, range(200)))
    assert len(started) == 2
    eventually(lambda: all(process.returncode for process in started))
