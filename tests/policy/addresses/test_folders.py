import pytest

from jobs.policy.addresses.folders import (
    DEEPEST_FOLDER,
    LONGEST_FOLDER,
    FolderChange,
    folder_above,
    folder_holding,
    folder_name,
    most_telling,
    simplest_pattern,
)
from jobs.policy.addresses.patterns import parse_pattern

HOST = "https://a.test/"


@pytest.mark.parametrize(
    ("address", "folder", "name"),
    [
        (HOST, HOST, HOST),
        (f"{HOST}docs", HOST, HOST),
        (f"{HOST}docs/a?to=/b/c", f"{HOST}docs/", "docs/"),
        (f"{HOST}caf%C3%A9/", f"{HOST}caf%C3%A9/", "café/"),
        (f"{HOST}a//b", f"{HOST}a//", "/"),
        (f"{HOST}app/#/guide/1", f"{HOST}app/#/guide/", "guide/"),
        ("s3://bucket/logs/?shard-a/", "s3://bucket/logs/", "logs/"),
        ("file:///srv/My%20files/a.txt", "file:///srv/My%20files/", "My files/"),
        ("smb://nas/team/plans/a.txt", "smb://nas/team/plans/", "plans\\"),
    ],
)
def test_an_address_lies_in_a_folder(address, folder, name):
    assert (folder_holding(address), folder_name(folder)) == (folder, name)


def test_what_lies_too_deep_counts_in_a_folder_above():
    assert folder_holding(HOST + "a/" * 100) == HOST + "a/" * DEEPEST_FOLDER
    assert folder_holding(f"{HOST}a/{'b' * LONGEST_FOLDER}/c") == f"{HOST}a/"
    assert (folder_above(f"{HOST}a//"), folder_above(HOST)) == (f"{HOST}a/", "")


NAMES = ["a", "A", "ab", "a*", "a%2A", "a$", "a.", "a+", "(a)", "[a]", "a|b", "a%2Fb", "a%3Fb"]
NAMES += ["a%20b", "a%2520b", "%E9", "%E8", "%C3%A9", "a^", "a{1}", "a%5C"]


@pytest.mark.parametrize("name", NAMES)
def test_a_folders_pattern_matches_no_other_folder(name):
    pattern = parse_pattern(simplest_pattern(f"{HOST}{name}/", []), match_case=True)
    others = [f"{HOST}{other}/page" for other in NAMES if other != name]
    others += [f"{HOST}{name}", f"{HOST}x/{name}/", f"https://b.test/{name}/", f"{HOST}a?b/"]
    others += [] if name == "a" else [f"{HOST}a/b/page"]
    assert pattern.matches(f"{HOST}{name}/") and pattern.matches(f"{HOST}{name}/deep/page?x")
    matched = [other for other in others if pattern.matches(other)]
    # To a plain pattern, an escaped sign is that sign.
    assert matched == ([f"{HOST}a%2Fb/page"] if name == "a" else [])


@pytest.mark.parametrize("twin", ["http://a.test", "https://www.a.test", "https://a.test:8443"])
def test_a_pattern_is_plain_unless_it_would_match_another_host_of_the_map(twin):
    folder = f"{HOST}docs/"
    assert simplest_pattern(folder, ["https://a.test", "https://b.a.test"]) == folder
    pattern = parse_pattern(simplest_pattern(folder, [twin]), match_case=True)
    assert pattern.matches(folder) and not pattern.matches(f"{twin}/docs/")


def test_a_folder_that_only_repeats_a_subfolders_change_is_left_out():
    growth = {"": 5, "a/": 4, "a/b/": 4, "c/": 1}
    changes = [FolderChange(HOST + path, 1, 1 + by) for path, by in growth.items()]
    assert [change.address for change in most_telling(changes, 2)] == [HOST, f"{HOST}a/b/"]
