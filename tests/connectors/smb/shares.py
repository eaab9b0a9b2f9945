"""A share of the test domain with a source that crawls it."""

from functools import cache
from urllib.parse import unquote

from jobs.models import Document
from jobs.policy.access import identities
from jobs.store import access_rules
from tests.connectors.contract import PlaceOnDisk, Source
from tests.domain import PASSWORD, ReadLog

READ, ALL = 0x1200A9, 0x1F01FF
CRAWLER = "crawler"


def allow(sid, mask=READ, flags=""):
    return f"(A;{flags};{mask:#x};;;{sid})"


def deny(sid, mask=READ, flags=""):
    return f"(D;{flags};{mask:#x};;;{sid})"


def acl(*entries, owner="BA"):
    return f"O:{owner}G:BAD:P{''.join(entries)}"


@cache
def crawler_sid(domain):
    """An ordinary account, and no administrator."""
    return domain.sid(domain.add_user(CRAWLER))


class SharePlace(PlaceOnDisk):
    forbidden = "?"

    def __init__(self, domain, **options):
        self.domain, self.crawler = domain, crawler_sid(domain)
        self.name = domain.new_name("share")
        self.folder = domain.add_share(self.name, **options)
        self.start = f"smb://{domain.host}/{self.name}/"
        self.settings = {"user": f"CORP\\{CRAWLER}", "password": PASSWORD}
        self.downloads = ReadLog(domain, self.name)

    def go_down(self):
        self.domain.stop()

    def come_back(self):
        self.domain.start()

    def set_acl(self, path, *entries, owner="BA", crawler=READ):
        """The crawl's account comes first, with the rights `crawler`."""
        own = [allow(self.crawler, crawler)] if crawler else []
        self.domain.set_acl(self.name, path, acl(*own, *entries, owner=owner))


class ShareSource(Source):
    def rules(self):
        """By path, the rule of each indexed file, or None if it is withheld as refused."""
        rows = Document.objects.filter(job_id=self.job_id, indexed=True)
        rules = access_rules.by_id({row.rule_id for row in rows})
        return {
            unquote(row.address.removeprefix(self.place.start)): rules.get(row.rule_id)
            for row in rows
        }

    def open_to(self, *sids):
        held = {*map(identities.sid, sids), *identities.OF_EVERY_WINDOWS_ACCOUNT}
        return {path for path, rule in self.rules().items() if rule and rule.admits(held)}
