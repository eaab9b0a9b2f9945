"""Crawlee's adaptive crawler, set up by someone who knows the site.

It waits for exactly the element that holds the text, and not for a quiet network. Its result
checker sends a page without text to the browser. Its queue is in memory, it keeps its own set of
seen addresses, and it makes no fingerprints. Its predictor is the default one, which renders a
tenth of the pages to check itself. All pages share the browser's cache.
"""

import asyncio
import contextlib
import json
import logging
import os
import sys
from typing import Any
from urllib.parse import urljoin

from crawlee import ConcurrencySettings
from crawlee.crawlers import AdaptivePlaywrightCrawler
from crawlee.crawlers._adaptive_playwright._adaptive_playwright_crawling_context import (
    AdaptiveContextError,
)
from crawlee.storage_clients import MemoryStorageClient

_ONLY_LOOPBACK = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
]


def has_text(result: Any) -> bool:
    return any(call["data"]["text"] for call in result.push_data_calls)


async def crawl(address: str, connections: int, browser: str, agent: str) -> None:
    seen = {address}

    async def read(context: Any) -> None:
        url, page = context.request.url, context.parsed_content
        if not page.css("main"):
            with contextlib.suppress(AdaptiveContextError):  # this attempt has no browser
                await context.page.wait_for_selector("main", state="attached")
                page = await context.parse_with_static_parser()
        title, text = page.xpath("//title/text()").get(), page.xpath("string(//main)").get()
        await context.push_data({"url": url, "title": title, "text": text})
        new = {urljoin(url, link) for link in page.xpath("//a/@href").getall()} - seen
        seen.update(new)
        if new:
            # A page may be read twice, and what one attempt adds through its context is dropped.
            await crawler.add_requests(list(new))

    crawler = AdaptivePlaywrightCrawler.with_parsel_static_parser(
        request_handler=read,
        result_checker=has_text,
        playwright_crawler_specific_kwargs={
            "browser_launch_options": {
                "executable_path": browser,
                "args": _ONLY_LOOPBACK,
                "chromium_sandbox": os.geteuid() != 0,
            },
            "browser_new_context_options": {"user_agent": agent, "extra_http_headers": {}},
            "fingerprint_generator": None,
        },
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(
            min_concurrency=connections,
            desired_concurrency=connections,
            max_concurrency=connections,
        ),
        use_session_pool=False,
        configure_logging=False,
    )
    await crawler.run([address])
    for item in (await crawler.get_data()).items:
        print(json.dumps(item))


if __name__ == "__main__":
    logging.basicConfig(level=logging.ERROR)  # it warns of each result that the checker refuses
    asyncio.run(crawl(sys.argv[1], int(sys.argv[2]), sys.argv[3], sys.argv[4]))
