import pytest

from jobs.extract.pages import markup_words
from jobs.extract.pages.markup_words import MarkupWords

MARKUP = """Grüße <BASE href=/><thead><div ID = 'app' class="a
Badge x-flex"><p class=line>NoFollow"""


@pytest.mark.parametrize(
    ("word", "occurs"),
    [
        *((word, True) for word in ("<base", ".badge", ".line", "#app", "nofollow")),
        *((word, False) for word in ("<th", ".flex", ".lin", "#ap", "#/", "<!--")),
    ],
)
def test_a_word_is_judged_alike_when_it_is_new_and_when_it_is_known(word, occurs, monkeypatch):
    monkeypatch.setattr(markup_words, "_asked_for", {})
    assert [word in MarkupWords(MARKUP) for _ in range(2)] == [occurs, occurs]
