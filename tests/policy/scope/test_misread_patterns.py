import pytest

from jobs.policy.addresses.patterns import PatternError, parse_pattern
from jobs.policy.scope.misread_patterns import misreading

WEB, FOLDER = "http://intranet:81/", "file:///srv/My%20share/"


@pytest.mark.parametrize("start", [WEB, FOLDER])
@pytest.mark.parametrize(
    ("typed", "advised", "meant"),
    [
        ("archive", "*/archive/*", "a/archive/b"),
        ("private/", "*/private/*", "private/"),
        ("hr/private/*", "*/hr/private/*", "hr/private/b"),
        ("2024/", "*/2024/*", "a/2024/b"),
        ("Übersicht", "*/Übersicht/*", "%C3%9Cbersicht/b"),
        ("report.pdf", "*/report.pdf$", "a/report.pdf"),
        ("docs/README.md$", "*/docs/README.md$", "docs/README.md"),
        ("index.php?print=1", "*/index.php?print=1", "index.php?print=1"),
        ("draft*.docx", "*/draft*.docx$", "a/draft-2.docx"),
        ("page.do", "*/page.do$", "a/page.do"),
        ("form.pl?q=", "*/form.pl?q=", "form.pl?q=1"),
        (r".*\.pdf$", r"regex:.*\.pdf$", "a.pdf"),
        (r"-\.(gif|png)$", r"regex:\.(gif|png)$", "a.png"),
        (r"/.*\.pdf/", r"regex:.*\.pdf", "a.pdf"),
        ("\\private\\", "*/private/*", "a/private/b"),
        (r"*\private\*", "*/private/*", "a/private/b"),
        ("temp*", "*/temp*", "temporary/b"),
        ("*.old.docx", "*.old.docx$", "a.old.docx"),
    ],
)
def test_what_to_write_for_a_path_that_is_read_as_a_server(start, typed, advised, meant):
    assert not parse_pattern(typed).matches(start + meant)
    assert advised in misreading(parse_pattern(typed), [start]).split()
    assert parse_pattern(advised).matches(start + meant)
    assert not misreading(parse_pattern(advised), [start])


@pytest.mark.parametrize(
    "typed",
    [
        *("example.com/docs/", "/hr/", "*/print/*", "*.txt$", "domain:example.com"),
        *(
            "*.example.com",
            r"regex:[?&]page=\d+",
            "http://archive",
            "archive:8080/",
            "Intranet/hr/",
        ),
        *(
            "intra*",
            "docs*.example.com",
            "10.0.*",
            "10.0.0.1",
            "[::1]",
            "example.md/a",
            "localhost",
        ),
    ],
)
def test_what_plainly_names_a_server_or_a_path_is_taken(typed):
    assert not misreading(parse_pattern(typed), [WEB])


@pytest.mark.parametrize(
    ("typed", "is_misread"),
    [
        *(("/private/", True), ("v1.old/", True), ("http://archive/", True), ("/srv/", False)),
        *(("/srv/my share/a/", False), (f"{FOLDER}a.txt$", False), ("/*/private/", False)),
    ],
)
def test_a_folder_sources_pattern_must_be_able_to_lie_in_its_folders(typed, is_misread):
    assert bool(misreading(parse_pattern(typed), [FOLDER])) == is_misread


def test_the_advice_for_a_regex_of_a_path_begins_with_the_server():
    with pytest.raises(PatternError) as refusal:
        parse_pattern("^/archive/")
    advised = parse_pattern(str(refusal.value).split()[-1])
    assert [advised.matches(WEB + path) for path in ("archive/a", "a/archive/")] == [True, False]
