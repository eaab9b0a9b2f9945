"""Scrapy at its best on the same work: title, main text and links of every page.

Keeping its own set of seen addresses spares it a Request for each of the 50 links on a page,
which is what the usual `response.follow_all` would cost.
"""

from collections.abc import AsyncIterator, Iterator
from typing import Any
from urllib.parse import urljoin

import scrapy


class Reference(scrapy.Spider):
    name = "reference"
    address: str
    custom_settings = {
        "CONCURRENT_REQUESTS": 32,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 32,
        "DOWNLOAD_DELAY": 0,
        "TELNETCONSOLE_ENABLED": False,
    }

    async def start(self) -> AsyncIterator[Any]:
        self.seen, self.site = {self.address}, urljoin(self.address, "/")
        yield scrapy.Request(self.address)

    def parse(self, response: Any) -> Iterator[Any]:
        yield {
            "url": response.url,
            "title": response.xpath("//title/text()").get(),
            "text": response.xpath("string(//main | //div[@role='main'])").get(),
        }
        links = {link.partition("#")[0] for link in response.xpath("//a/@href").getall()}
        for address in set(map(response.urljoin, links)) - self.seen:
            self.seen.add(address)
            if address.startswith(self.site) and address.endswith(".html"):
                yield scrapy.Request(address)
