import pytest
from django.core.management import CommandError

from jobs.models import Quota
from tests.commands.test_crawl import run
from tests.crawler import set_quotas
from tests.site import fan

pytestmark = pytest.mark.django_db


def stored():
    return [str(quota) for quota in Quota.objects.all()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "quotas:\n  - a.test#7\n  - domain:b.test\n",
        "---\r\n# ours\r\nquotas:\r\n- https://A.test/ #7\r\n\r\n-\r\n- domain:b.test  # legal\r\n",
        "quotas:\n  - a.test # 7\n  - 'domain:b.test'",
        "quotas:\n  - a.test#7  # 2024: agreed\n  - domain:b.test\n",
        'quotas: ["a.test # 7", "# a comment", "domain:b.test"]',
        "quotas: |\n  a.test #7\n  domain:b.test\n",
    ],
)
def test_a_file_reads_the_same_however_it_is_written(apply, text, encoding):
    apply(text, encoding=encoding)
    assert stored() == ["a.test#7", "domain:b.test"]


@pytest.mark.parametrize("comment", ["für Müller".encode("cp1252"), b"<meta charset=koi8-r>"])
def test_a_comment_does_not_change_how_the_values_are_read(tmp_path, comment):
    (file := tmp_path / "file.yaml").write_bytes(
        b"# " + comment + "\nquotas: [a.test/bücher/]".encode()
    )
    run("apply", str(file))
    assert stored() == ["a.test/bücher/"]


@pytest.mark.parametrize("encoding", ["cp1250", "cp850"])
def test_the_encoding_of_a_value_is_not_guessed(apply, encoding):
    with pytest.raises(CommandError, match=r"Line 2: sources\[0\].name: .* as UTF-8"):
        apply("sources:\n- {name: Bücher, start_addresses: [a.test]}", encoding=encoding)


def test_it_says_what_changes_and_matches_and_deletes_nothing(apply, crawled):
    site = crawled(fan(3)).site.origin[7:]
    set_quotas("kept.test#1", f"{site}#1")
    text = f"quotas: ['{site}#2', '{site}/3']"

    assert apply(text, "--dry-run").endswith("Quotas, in a dry run: 1 added, 1 changed.\n")
    assert stored() == ["kept.test#1", f"{site}#1"]

    assert apply(text).splitlines()[:2] == [
        f"{site}#2: changed from {site}#1; matches 4 known addresses",
        f"{site}/3 (disallowed): added; matches 1 known address",
    ]
    assert stored() == ["kept.test#1", f"{site}#2", f"{site}/3"]
    assert apply(text).endswith("Quotas: no change.\n")


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("quotas:\n- ok.test#1\n- a.test#abc", "Line 3: “abc” after the #"),
        ("quotas:\n- ok.test#1\n- a.test #abc", "Line 3: “abc” after the #"),
        ("quotas:\n- ok.test#1\n- a.test # -1", "Line 3: “-1” after the # is negative"),
        ("quotas: |\n  ok.test#1\n  ok.test#2", "Line 3: ok.test has a quota of 2 here"),
        ("quotas:\n- ok.test#1\n- a.test: 5", "Line 3: write a quota as one piece of text"),
        ("quotas:\n- ok.test#1\n- *.a.test#5", "Line 3: this is not YAML"),
        ("quotas:\n- ok.test#1\nquota: []", "Line 3: the key “quota” is not known"),
        ("quotas:\n- ok.test#1\nquotas: []", "Line 3: the key “quotas” is given twice"),
        ("ok.test#1", "needs the key “quotas:”"),
        ("", "needs the key “quotas:”"),
        ("quotas: \x00\x01", "not a YAML file"),
        ("quotas: " + "[" * 100_000, "not a YAML file"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_file_is_refused_whole(apply, text, told):
    with pytest.raises(CommandError) as refusal:
        apply(text)
    assert told in str(refusal.value)
    assert (refusal.value.returncode, stored()) == (2, [])


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(CommandError, match=r"nothing\.yaml: No such file"):
        run("apply", str(tmp_path / "nothing.yaml"))


def test_host_rules_keep_the_files_order_and_a_hidden_one_is_pointed_out(apply):
    told = apply("host_rules:\n  - pattern: '*'\n  - pattern: docs*\n")
    assert "docs*: It never applies, since host rule 1 (*) comes first." in told
