"""The limits that keep one bad document from harming a crawl."""

from dataclasses import dataclass

# A file may unpack to this many times the limit on its size.
MOST_EXPANSION = 4


@dataclass(frozen=True)
class Limits:
    """Each field is set by the environment variable that `variable` names."""

    address_length: int = 4096
    body_mb: float = 64
    fetch_seconds: float = 60
    render_seconds: float = 20
    extract_seconds: float = 30
    extract_mb: int = 1024
    extract_processes: int = 4
    ocr_pages: int = 500
    ocr_page_seconds: float = 120
    ocr_megapixels: float = 25
    ocr_queue_mb: float = 256
    links_per_page: int = 10_000
    sitemap_entries: int = 50_000
    redirects_in_a_row: int = 20
    start_addresses: int = 1_000_000
    documents: int = 10_000_000
    host_wait_seconds: float = 3600
    output_seconds: float = 60
    vectors_mb: float = 1024

    @property
    def body_bytes(self) -> int:
        return int(self.body_mb * 2**20)


def variable(limit: str) -> str:
    return f"CRAWLADMIN_MAX_{limit.upper()}"
