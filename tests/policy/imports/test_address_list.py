import csv
import io
from itertools import permutations

import pytest

from jobs.policy.imports.address_list import address_lines
from jobs.policy.imports.quota_list import ListError

A, B, C = "https://a.example/x", "b.example/y", "https://c.example/p,q;r|s"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", {}),
        ("url\n", {}),
        ("url,title\n", {}),
        (f"{A}\n{B}\n{C}", {1: A, 2: B, 3: C}),
        (f"\ufeff{A}\r\n\r\n# a, b\r\n  {B} \r", {1: A, 4: B}),
        (f"Our sites, March\n\nURL\n{A}\n{C}", {4: A, 5: C}),
        (f"Export of 19/03/2024\n{A}", {2: A}),
        (f'"{A}"\n,,\n"{C}"', {1: A, 3: C}),
        (f"{A} # home\n{A}#top", {1: A, 2: f"{A}#top"}),
        (f"intranet\n{A}", {1: "intranet", 2: A}),
        ("url\nintranet\nwiki", {2: "intranet", 3: "wiki"}),
        (f'"intranet"\n"{A}"', {1: "intranet", 2: A}),
        ("site\nintranet\nwiki", {2: "intranet", 3: "wiki"}),
        ("intranet\nhost\nwiki", {1: "intranet", 2: "host", 3: "wiki"}),
        ("Owner;Site\nAnn;intranet\nBob;wiki", {2: "intranet", 3: "wiki"}),
        (f"adresse;titel\n{A};Home", {2: A}),
        ("/srv/Smith, John\nfile:///srv/b", {1: "/srv/Smith, John", 2: "file:///srv/b"}),
        (f"{A};id=1\n{B}", {1: f"{A};id=1", 2: B}),
        (f"Links\n{A}\tHome\n{B}\tAbout", {2: A, 3: B}),
        (f"Websites, March\n{A};Home page\n{B};About", {2: A, 3: B}),
        (f"URL, Title\n{A}, Home\n{B}", {2: A, 3: B}),
        (f"url,title\n{A},Home\n{B}\n{A}", {2: A, 3: B, 4: A}),
        (f"Top 1,000 sites\n{A}\tHome\n{B}\tAbout", {2: A, 3: B}),
        (f"domain\n{B}", {2: B}),
        (f"url\n{A},1\n{B},2", {2: f"{A},1", 3: f"{B},2"}),
        (f"sep=,\n{A},1\n{B},2", {2: A, 3: B}),
        (f"{A},,\n{B},,", {1: A, 2: B}),
        (f"Seite;Preis\n{A};1,5\n{B};2,5", {2: A, 3: B}),
        (f"Links for a.example,,\nurl,title,n\n{A},Home,1", {3: A}),
        (f"Report,\n{A},Home page\n{B},About", {2: A, 3: B}),
        (f'title,url\n"Two\n# lines",{A}\nB,{B}', {2: A, 4: B}),
        (f"image url,url\n{B},{A}", {2: A}),
        (f"Address,Website\n1 High St,{B}", {2: B}),
        (f"{A},,1\n{B},,2\nTotal,,3", {1: A, 2: B}),
        (f"Home,{A}\nLinks,{B}", {1: A, 2: B}),
        (f"Address,Note\n{A}\n{B},old\n{A}", {2: A, 3: B, 4: A}),
        (f"site_url\tnote\n{A}\n{B}\told\n{A}", {2: A, 3: B, 4: A}),
        (f"Seite;Titel\nintranet;Start\nwiki\n{A};Neues", {2: "intranet", 3: "wiki", 4: A}),
        (f"Title,Page\nHome,intranet\nNews,{A}", {2: "intranet", 3: A}),
        (f"Sites, 2024\nseite;titel\n{A};Start", {3: A}),
        (f"Links\nintranet,Home page\n{A},About us", {2: "intranet", 3: A}),
        (f"Links\n\nPage,Title\n{A},Home\n{B},About", {4: A, 5: B}),
    ],
)
def test_addresses_and_their_lines(text, expected):
    assert address_lines(text) == list(expected.items())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"htp:/oops\n{A}", {1: "htp:/oops", 2: A}),
        (f"{A}\nnot an address\n{B}", {1: A, 2: "not an address", 3: B}),
        (f"url\nnot an address\n{B}", {2: "not an address", 3: B}),
        (f"{A}\n{A}, {B}\n{B}", {1: A, 2: f"{A}, {B}", 3: B}),
        (f"n,url\n1,no good\n2,{A}\n3,\n4", {2: "no good", 3: A, 4: "", 5: ""}),
        (f"Nr,Seite\n1,{A}\n2,no good", {2: A, 3: "no good"}),
        (f"1,htp:/oops\n2,{A}", {1: "htp:/oops", 2: A}),
        (f"{A},Home page\nbad one,Links\n{B},B", {1: A, 2: "bad one", 3: B}),
    ],
)
def test_a_bad_line_is_returned(text, expected):
    assert address_lines(text) == list(expected.items())


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("above", [[], [["Sites, 2024"], []], [["Sites", "", ""]]])
@pytest.mark.parametrize("header", [[], [["URL", "Title", "Rank"]], [["Seite", "Titel", "Rang"]]])
def test_any_table_gives_what_the_plain_list_does(separator, above, header):
    rows = [*header, [A, "Home, sweet; home", "1.5"], [B, "Node.js", "2,5"], [C, "", "3"]]
    for order in permutations(range(3)):
        for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL):
            file = io.StringIO()
            writer = csv.writer(file, delimiter=separator, quoting=quoting)
            writer.writerows([*above, *([row[column] for column in order] for row in rows)])
            first = len(above) + len(header) + 1
            assert address_lines(file.getvalue()) == list(enumerate([A, B, C], first))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"\nfrom,to\n{A},{B}", "Line 2: columns 1 and 2 .* “url”"),
        (f"1\t{A}\t{B}", "Line 1: columns 2 and 3"),
        (f"intranet;Start\n{A};Home", "Line 1: .* “http://intranet/”"),
        (f"home\tintranet\nnews\t{B}", "Line 1: .* “http://intranet/”"),
        ("Seite;Titel\nintranet;Start\nwiki;Hilfe", "Line 1: .* which column"),
        (f"{A},Home\n{B},About", "Line 1: .* “url,title”"),
        (f"{A};id=1\n{B};id=2", "Line 1: .* first line “url”"),
        (f"{A},Home page\n{B},About,2\n{A},,,3", "Line 1: .* “url,title”"),
        (f'url,title\n{A},"Open\n{B},"Shut"', "Line 2: .* Close the quote"),
        (f"url,title\n{A},A\n{A},y,B\n{B},B", "Line 3 .* double quotes"),
    ],
)
def test_what_is_ambiguous_names_the_line_and_the_fix(text, message):
    with pytest.raises(ListError, match=message):
        address_lines(text)
