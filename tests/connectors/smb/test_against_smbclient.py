"""Each account finds exactly the files that smbclient opens as that account.

SHARE_SEEDS=20 runs more seeds.
"""

import os
import random
from urllib.parse import unquote

import pytest

from tests.company.directories import use_directory
from tests.connectors.smb.shares import ALL, READ, SharePlace, ShareSource, acl, allow, deny
from tests.outputs.conftest import opensearch, opensearch_server  # noqa: F401
from tests.site import prose

pytestmark = [pytest.mark.domain, pytest.mark.slow, pytest.mark.django_db]

SEEDS = range(int(os.environ.get("SHARE_SEEDS", "1")))
FOLDERS = ["", "a", "b", "a/c", "a/d", "b/e", "a/c/f"]
GENERIC_READ, GENERIC_ALL = 1 << 31, 1 << 28
ALLOWED = [READ, READ, READ, ALL, GENERIC_READ, GENERIC_ALL, 0x1, 0x120088, 0x100089, 0x116]
DENIED = [READ, ALL, GENERIC_READ, 0x1, 0x8, 0x20, 0x20000, 0x100000, 0x116]
INHERITANCE = ["OICI", "OICI", "", "CI", "OI", "OICIIO", "OICINP"]


class Company:
    """Accounts in nested groups, and a share with random ACLs.

    By default, Samba also turns each ACL into a POSIX ACL that the kernel enforces. That is why it
    wants the right to traverse folders. The kernel passes a group through a folder that denies it,
    and crawladmin does not. So folders then deny only accounts, and all entries are in the usual
    order. `like_windows` switches this off, and any ACL goes.
    """

    def __init__(self, domain, seed, like_windows):
        self.domain, self.like_windows = domain, like_windows
        self.random = random.Random(f"{seed} {like_windows}")
        self.users = [domain.add_user(domain.new_name("user")) for _ in range(4)]
        self.members = {}
        for _ in range(4):
            members = set(self.random.sample([*self.users, *self.members], 2))
            self.members[domain.add_group(domain.new_name("group"), members)] = members
        self.user_sids = [domain.sid(name) for name in self.users]
        groups = [domain.sid(name) for name in self.members]
        self.deniable = [*self.user_sids, *groups, *groups]  # the crawl's account is in none
        self.sids = [*self.deniable, "WD", "AU", "NU", "DU", "BU", "BG", "IU"]

        options = {"acl_xattr:ignore system acls": "yes"} if like_windows else {}
        self.place = SharePlace(domain, **options)
        self.paths = []
        for folder in FOLDERS:
            self._fill(folder)
        self.source = ShareSource(self.place, {}, traverse="bypassed" if like_windows else "auto")

    def _fill(self, folder):
        """The server itself passes the folder's ACL on to the files that are made in it."""
        name, domain = self.place.name, self.domain
        if folder:
            assert domain.smbclient("Administrator", name, f"mkdir {folder}").returncode == 0
        if not folder or self.random.random() < 0.7:
            self._set_folder_acl(folder)
        paths = [f"{folder}/{number}.txt".lstrip("/") for number in range(5)]
        (sample := domain.folder / "sample.txt").write_text(f"walrus {prose(len(self.paths))}")
        domain.smbclient("Administrator", name, *(f"put {sample} {path}" for path in paths))
        self.paths += paths
        for path in paths[2:]:
            self._set_file_acl(path)

    def _entries(self, flags, denied_sids):
        choose = self.random.choice
        entries = [allow(choose(self.sids), choose(ALLOWED), choose(flags)) for _ in range(4)]
        for _ in range(self.random.randrange(3)):
            entries.append(deny(choose(denied_sids), choose(DENIED), choose(flags)))
        return entries

    def _set(self, path, entries, owner="BA", flags=""):
        own = [allow(self.place.crawler, READ, flags), allow("BA", ALL, flags)]
        self.domain.set_acl(self.place.name, path, acl(*own, *entries, owner=owner))

    def _set_folder_acl(self, folder):
        if self.like_windows:
            entries = self._entries(INHERITANCE, self.deniable)
            entries.append(allow("CO", ALL, "OICIIO"))
        else:
            entries = self._entries(["OICI"], self.user_sids)
            entries += [allow("AU", 0x20)] if self.random.random() < 0.6 else []
        self._set(folder, entries, flags="OICI")

    def _set_file_acl(self, path):
        if not self.like_windows:
            self._set(path, self._entries([""], self.deniable))
            return
        # smbcacls puts inherited entries last, so these give denials that come after allowances.
        entries = self._entries(["", "ID"], self.deniable)
        choose = self.random.choice
        entries += choose(
            [[], [], [allow("OW", choose(ALLOWED))], [deny(choose(self.sids), READ, "ID")]]
        )
        self._set(path, entries, owner=choose(["BA", *self.user_sids]))

    def change_rights(self):
        for path in self.random.sample(self.paths, 10):
            self._set_file_acl(path)
        for folder in self.random.sample(FOLDERS, 2):
            self._set_folder_acl(folder)
        choose, crawler = self.random.choice, allow(self.place.crawler)
        entries = [allow(choose(self.sids)), deny(choose(self.deniable), choose([1, 2, ALL]))]
        entries += [allow(choose(["WD", "DU", "BU", choose(self.sids)]))]
        self.domain.set_share_acl(
            self.place.name, f"D:{crawler}{allow('BA', ALL)}{''.join(entries)}"
        )

    def change_memberships(self):
        for group, members in self.random.sample(sorted(self.members.items()), 3):
            user = self.random.choice(self.users)
            change = self.domain.remove_members if user in members else self.domain.add_members
            change(group, user)
            members ^= {user}

    def path_of(self, url):
        return unquote(url.removeprefix(f"file://{self.domain.host}/{self.place.name}/"))

    def compare(self, find):
        """`find` gives the addresses that an account finds. Returns how many files open."""
        opened = {u: self.domain.opened_by(u, self.place.name, self.paths) for u in self.users}
        found = {user: set(map(self.path_of, find(user))) for user in self.users}
        leaked = {user: found[user] - opened[user] for user in self.users}
        hidden = {user: opened[user] - found[user] for user in self.users}
        assert not any(leaked.values()) and not any(hidden.values()), f"{leaked=} {hidden=}"
        return sum(map(len, opened.values()))

    def compare_through_changes(self, find, clock):
        self.source.crawl()
        assert self.source.job.indexed == len(self.paths)
        counts = [self.compare(find)]
        self.change_rights()
        self.source.crawl()
        assert self.place.downloads == []
        counts.append(self.compare(find))
        self.change_memberships()
        clock.skip(minutes=15)
        counts.append(self.compare(find))
        pairs = len(counts) * len(self.users) * len(self.paths)
        assert 0 < sum(counts) < pairs


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("like_windows", [True, False])
def test_the_built_in_search(domain, api, clock, like_windows, seed):
    def find(user):
        hits = api("GET", "/search", {"q": "walrus", "limit": 100, "as": f"CORP\\{user}"})
        assert hits["total"] == len(hits["items"])
        return [place["url"] for hit in hits["items"] for place in (hit, *hit["also_at"])]

    use_directory(domain)
    Company(domain, seed, like_windows).compare_through_changes(find, clock)


@pytest.mark.engines
@pytest.mark.parametrize("seed", SEEDS)
def test_opensearch_with_the_filter(domain, api, clock, opensearch, seed):  # noqa: F811
    def find(user):
        given = api("GET", f"/outputs/{opensearch.output.pk}/filter", {"as": f"CORP\\{user}"})
        opensearch.ask("POST", "/_refresh")
        query = {"size": 100, "query": {"bool": {"filter": given["filter"]}}}
        hits = opensearch.ask("POST", "/_search", query)["hits"]["hits"]
        return [hit["_source"]["url"] for hit in hits]

    use_directory(domain)
    company = Company(domain, f"opensearch {seed}", like_windows=True)
    opensearch.add(restricted="filtered")
    company.compare_through_changes(find, clock)
