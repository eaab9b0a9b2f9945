"""Crawlee at its best on the same work: its queue in memory, and its own set of seen addresses."""

import asyncio
import json
import sys
from typing import Any
from urllib.parse import urljoin

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler
from crawlee.storage_clients import MemoryStorageClient


async def crawl(address: str) -> None:
    seen = {address}

    async def read(context: Any) -> None:
        url, page = context.request.url, context.selector
        title, text = page.xpath("//title/text()").get(), page.xpath("string(//main)").get()
        print(json.dumps({"url": url, "title": title, "text": text}))
        new = {urljoin(url, link) for link in page.xpath("//a/@href").getall()} - seen
        seen.update(new)
        if new:
            await context.add_requests(list(new))

    crawler = ParselCrawler(
        request_handler=read,
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(
            min_concurrency=32, desired_concurrency=32, max_concurrency=32
        ),
        use_session_pool=False,
        configure_logging=False,
    )
    await crawler.run([address])


if __name__ == "__main__":
    asyncio.run(crawl(sys.argv[1]))
