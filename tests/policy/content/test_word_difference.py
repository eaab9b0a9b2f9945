import random
from difflib import SequenceMatcher

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.policy.content import word_difference as module
from jobs.policy.content.word_difference import WordRun, word_difference
from tests.site import prose

TEXTS = st.lists(st.sampled_from(["a ", "b ", "cc ", "d\n", "e\n", "\n", "語"]), max_size=30).map(
    "".join
)


def written(old, new):
    marks = {"same": "{}", "removed": "[-{}-]", "added": "[+{}+]"}
    runs = word_difference(old, new).runs
    folds = (f"{r.start}({r.folded}) {r.end}" if r.folded else r.start for r in runs)
    return " ".join(marks[r.kind].format(text.strip()) for r, text in zip(runs, folds, strict=True))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Open from 9 to 5.", "Open from 8 to 5.", "Open from [-9-] [+8+] to 5."),
        ("One.\nTwo.", "One.\nNew.\nTwo.", "One. [+New.+] Two."),
        ("", "New words", "[+New words+]"),
        ("Old words", "", "[-Old words-]"),
        ("The same\nwords", "The  same words", ""),
        ("東京へ行く", "京都へ行く", "[-東-] 京 [+都+] へ行く"),
        ("aa bb the cc dd", "ee ff the gg hh", "[-aa bb the cc dd-] [+ee ff the gg hh+]"),
    ],
)
def test_a_change_is_told_in_words(old, new, expected):
    assert written(old, new) == expected


@given(TEXTS, TEXTS, st.sampled_from([0, 10_000]), st.sampled_from([0, 40, 10_000]))
def test_the_runs_give_both_texts_back(old, new, most_pairs, budget):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"CONTEXT": 100, "_MOST_PAIRS": most_pairs, "_BUDGET": budget}.items():
            patch.setattr(module, name, value)
        runs = word_difference(old, new).runs
    for text, other in ((old, "added"), (new, "removed")):
        told = "".join(run.start for run in runs if run.kind != other) if runs else old
        assert "".join(told.split()) == "".join(text.split())


def test_long_unchanged_runs_are_folded():
    words = [f"w{n}" for n in range(1000)]
    changed = [*words[:100], "one", *words[101:900], "two", *words[901:]]
    same = [r for r in word_difference(" ".join(words), " ".join(changed)).runs if r.kind == "same"]
    shown = [(len(run.start.split()), run.folded, len(run.end.split())) for run in same]
    assert shown == [(0, 88, 12), (12, 775, 12), (12, 87, 0)]
    assert (same[1].start.split()[0], same[1].end.split()[-1]) == ("w101", "w899")


def test_one_word_is_found_in_a_text_longer_than_is_compared(monkeypatch):
    monkeypatch.setattr(module, "MOST_CHARACTERS", 1000)
    half = "\n".join(prose(n) for n in range(20))
    found = word_difference(f"{half}\nold\n{half}", f"{half}\nnew\n{half}")
    assert (found.added, found.removed, found.is_cut) == (1, 1, False)
    assert word_difference(half, half.upper()).is_cut


def test_the_place_where_a_comparison_is_cut_is_no_change(monkeypatch):
    monkeypatch.setattr(module, "MOST_CHARACTERS", 1000)
    body = "".join(f"line {n} of the text\n" for n in range(200))
    found = word_difference(f"{body}end", f"a rather long new first line\n{body}end more")
    assert (found.added, found.removed, found.is_cut) == (6, 0, True)


@pytest.mark.parametrize("vocabulary", [2, 50, 10**9])
def test_huge_different_texts_cost_and_show_little(vocabulary, monkeypatch):
    pairs = []

    def counting(junk, a, b, **options):
        pairs.append(len(a) * len(b))
        return SequenceMatcher(junk, a, b, **options)

    def text(seed):
        rng = random.Random(seed)
        lines = (" ".join(str(rng.randrange(vocabulary)) for _ in range(20)) for _ in range(1500))
        return "\nline\n".join(f"{line}\n{n}" for n, line in enumerate(lines))

    monkeypatch.setattr(module, "SequenceMatcher", counting)
    monkeypatch.setattr(module, "_BUDGET", 50_000)
    found = word_difference(text(1), text(2))
    assert 0 < sum(pairs) < 60_000
    assert (found.is_cut, len(found.runs) <= 3 * module.MOST_CHANGES + 1) == (True, True)


def test_the_old_words_can_be_left_out():
    old = f"Call {prose(1, 500)} now"
    runs = word_difference(old, "Call us now").without_old_words().runs
    assert [run for run in runs if run.kind == "removed"] == [WordRun("removed", "", 500)]
    assert [run.start.strip() for run in runs] == ["Call", "", "us", "now"]
