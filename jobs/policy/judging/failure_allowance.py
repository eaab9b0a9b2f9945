"""How long a document may keep failing before it is removed."""

from dataclasses import dataclass
from datetime import datetime, timedelta


@dataclass(frozen=True)
class Allowance:
    """A failing document stays until it has failed both this many crawls and this many days."""

    crawls: int = 10
    days: int = 10

    def used_up(self, failed_crawls: int, since: datetime, now: datetime) -> bool:
        return failed_crawls >= self.crawls and now - since >= timedelta(days=self.days)
