import pytest

from jobs.policy.content.dates import read_date
from jobs.policy.content.properties import PropertyMapping, managed
from jobs.policy.content.typed_values import UnreadableValue, read_number
from jobs.policy.logins.credentials import Credentials
from jobs.policy.logins.login_pages import is_logout_address, same_page


@pytest.mark.parametrize(
    "text",
    [
        *("2024-03-19", "2024/3/19", "20240319", "19.03.2024", "3/19/2024", "19-3-2024 10:00"),
        *("19 March 2024", "Mar 19, 2024", "Tuesday, March 19th, 2024", "19-Mar-2024"),
        *("2024-03-19T23:30:00", "2024年3月19日", "２０２４／０３／１９", "2024-W12-2"),
        *("Updated March 19, 2024 at 10:30 a.m.", "19.03.2024, 10.30 Uhr", "3/19/2024 1:05 PM"),
    ],
)
def test_dates(text):
    assert read_date(text).iso == "2024-03-19"


@pytest.mark.parametrize("text", ["2024-03-19T01:00:00+02:00", "Mon, 18 Mar 2024 23:00:00 GMT"])
def test_a_time_with_a_zone_is_given_in_utc(text):
    assert read_date(text).iso == "2024-03-18T23:00:00Z"


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *(("12", 12), ("-1.5", -1.5), ("1,5", 1.5), ("€ 1.234,50", 1234.5), ("$1,234.50", 1234.5)),
        *(("1 234 567", 1234567), ("1,234,567", 1234567), ("0,125", 0.125), ("1e3", 1000)),
        *(("５，０００．５", 5000.5), ("١٬٢٣٤٫٥", 1234.5), ("१२", 12), ("500円", 500)),
        *(("–5", -5), ("−5", -5), ("-$5", -5), ("$-5", -5), ("5,- €", 5), ("50 %", 50)),
        *(("1,23,456", 123456), ("1'234.5", 1234.5), ("\u200f12", 12), (".5", 0.5), ("5.", 5)),
    ],
)
def test_numbers(text, number):
    assert read_number(text) == number


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_date, "01/02/2024", "two ways"),
        (read_date, "19/03/24", "two ways"),
        (read_date, "2024-02-30", "not a date"),
        (read_date, "0001-01-01T00:00+05:00", "not a date"),
        (read_date, "soon", "not a date"),
        (read_number, "1,234", "two ways"),
        (read_number, "1.2.3", "not a number"),
        (read_number, "1e999", "not a number"),
        (read_number, "3 of 5", "not a number"),
    ],
)
def test_what_is_unclear_is_not_guessed(read, text, cause):
    with pytest.raises(UnreadableValue, match=cause):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "5万",
            "3億円",
            "5천",
            "5 тыс.",
            "5k",
            "1.5 million",
            "五5",
            "负5",
            "5²",
            "5½",
            "½",
            "√4",
        ),
        *("3-4", "3–4", "1/2", "5-", "5+", "<5", "≥5", "~5", "±5", "(5)", "△5", "5‰", "--5"),
        *("2024 100", "1 234 56", "9007199254740993", "1e-999", "true", ""),
    ],
)
def test_a_number_is_never_read_from_a_part_of_what_is_written(text):
    with pytest.raises(UnreadableValue):
        read_number(text)


@pytest.mark.parametrize(
    "text",
    [
        *("19 March 2024 - 21 March 2024", "2024-03-19 to 2024-03-21", "2024-03-19/21"),
        *("19.03.2024 bis 21.03.", "March 19, 2024 to March 21", "before 19 March 2024"),
        *("2024-W12", "9783161484100", "19/03/2567", "۱۴۰۳/۰۱/۱۵", "19 March 2024 BC"),
    ],
)
def test_a_date_is_never_read_from_a_span_or_another_calendar(text):
    with pytest.raises(UnreadableValue):
        read_date(text)


def test_the_first_value_that_fits_is_taken_and_an_empty_one_has_its_reason():
    crawled = {"a": ["01/02/2024"], "b": ["2024-02-01"], "c": ["x, y; x"]}
    mappings = [
        ("made", "date", ("none", "a", "b")),
        ("due", "date", ("a",)),
        ("tags", "list", ("c",)),
    ]
    assert managed(crawled, [PropertyMapping(*mapping) for mapping in mappings]) == (
        {"made": "2024-02-01", "tags": ["x", "y"]},
        [
            "The property “due” is left empty: “01/02/2024” could be read two ways, day first or "
            "month first."
        ],
    )


def test_credentials_follow_an_upgrade_to_https_and_nothing_else():
    credentials = Credentials(
        origins=frozenset({"http://a.test", "https://b.test", "http://c.test:81"})
    )
    origins = [
        "https://a.test",
        "http://b.test",
        "http://www.a.test",
        "http://a.test:81",
        "https://c.test:81",
    ]
    assert [credentials.are_for(f"{origin}/") for origin in origins] == [True] + [False] * 4


@pytest.mark.parametrize(
    ("path", "logs_out"),
    [
        ("/logout", True),
        ("/a/Sign-Out.aspx?x", True),
        ("/?action=logout", True),
        ("/logouts", False),
        ("/sign-off/report", False),
    ],
)
def test_logout_addresses(path, logs_out):
    assert is_logout_address(f"http://logout.test{path}") == logs_out


def test_a_login_page_that_only_a_parameter_tells_apart():
    page = "http://a.test/index.php?title=Login"
    assert same_page(f"{page}&next=/", page)
    assert not same_page("http://a.test/index.php?title=Home", page)
    assert not same_page("http://a.test/wiki.php?id=a", "http://a.test/wiki.php?do=login")
    assert not same_page("http://a.test/?p=1", "http://a.test/")
    assert same_page("http://a.test/login/?lang=de", "http://a.test/login?ReturnUrl=/")


@pytest.mark.parametrize(
    ("text", "number"),
    [("1.234,-", 1234), ("€ 1.299,--", 1299), ("1,234.-", 1234), ("1'234.–", 1234), ("7.-", 7)],
)
def test_a_dash_stands_for_no_cents(text, number):
    assert read_number(text) == number


@pytest.mark.parametrize(
    ("read", "text"),
    [
        *((read_number, "50¢"), (read_date, "2024年3月19日-21日"), (read_date, "2024-03-19 - 21")),
        *((read_date, "19 March 2024 - 2025"), (read_date, "19/03/2024 - 21/03")),
        *((read_date, "March 19, 2024 to 21"), (read_date, "19.03.2024 bis 21.03.")),
    ],
)
def test_cents_and_spans_with_a_short_end_are_no_values(read, text):
    with pytest.raises(UnreadableValue):
        read(text)


@pytest.mark.parametrize("rest", ["by May Smith", "- 10:30", "- 9 pm", "/ 10.30 Uhr", "- News"])
def test_a_date_may_go_on_with_a_name_or_a_time(rest):
    assert read_date(f"19 March 2024 {rest}").iso == "2024-03-19"
