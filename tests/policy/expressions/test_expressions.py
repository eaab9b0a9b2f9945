import operator
from fractions import Fraction
from math import floor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.lark import from_lark
from lark import Lark

from jobs.policy.expressions.compiler import compile_expression
from jobs.policy.expressions.grammar import GRAMMAR
from jobs.policy.expressions.machine import ExpressionError, run
from jobs.policy.politeness.host_statistics import VARIABLES, Statistics

KNOWN = Statistics({"unfetched": 900_000, "fetched": 10}, response_times=[250])
TABLE = {"whole": 4, "half": 0.5}
PASTED = """if (unfetched + fetched > 800000 && gone < 5) {
  return (conf.getInt("fetcher.timelimit.mins", 12) * 60) / ((pct95._rs_ + 500) / 1000)
    * conf.getInt("fetcher.threads.per.queue", 1)
} else {
  return conf.getDouble("generate.max.count", 300);
}"""


def value(text, known=KNOWN):
    return run(compile_expression(text, VARIABLES), known.variables, TABLE)


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("1 + 2 * 3 - 4 % 3", 6),
        ("7 / 2 * 2", 7),
        ("5 / 2", 3),
        ("1 / 49 * 24.5", 1),
        ("2.49", 2),
        ("10 - 3 - 2", 5),
        ("- -3 + +1", 4),
        ("1e3 + 1000L + .5d", 2001),
        ("fetched > 5 ? 1 : 2", 1),
        ("gone ? 1 : fetched == 10 ? 2 : 3", 2),
        ("!(1 < 2) || 2 >= 2 && 3 != 3 ? 1 : 0", 0),
        ("not (1 gt 2) and 1 le 1 or false ? 9 div 2 mod 3 : 0", 2),
        ("gone > 0 && 1 / gone > 1 || true || 1 / 0 ? 7 : 8", 7),
        ("var a = 2 var b = a * a; a = b + 1\n a", 5),
        ("if (gone) return 1; if (fetched) return 2; return 3", 2),
        ("if (gone) 1; else if (false) { 2 } else { if (true) 3 else 4 }", 3),
        ("var x = 1; if (true) { x = 2 } x", 2),
        ("conf.getInt('whole', 1) + conf.getFloat(\"half\", 0) * conf.getLong('none', 1 + 1)", 5),
        ("// why\n 1 /* and\n why */ + 1 ## more", 2),
        ("var iffy = 2; var order = 3; iffy * order", 6),
        ("(" * 100 + "1" + ")" * 100, 1),
        ("if (true) {" * 100 + "1" + "}" * 100, 1),
        ("1" + "+1" * 4999, 5000),
    ],
    ids=lambda text: str(text)[:40],
)
def test_values(text, result):
    assert value(text) == result


@pytest.mark.parametrize(
    "text",
    [
        PASTED,
        PASTED.replace(";", "").replace("\n", " "),
        PASTED.replace(" ", "\r\n").replace(".", "\n.\n"),
        PASTED.replace("\n", " \\\n"),
        f"'{PASTED}'",
        f'\ufeff\n"{PASTED}"\n',
        '"' + PASTED.replace('"', '\\"') + '"',
        PASTED.replace('("', "(“").replace('",', "”,").replace(" ", "\xa0"),
        "<value>"
        + PASTED.replace("&", "&amp;").replace(">", "&gt;").replace("<", "&lt;")
        + "</value>",
        f"<value><![CDATA[{PASTED}]]></value>",
    ],
    ids=range(10),
)
def test_text_from_a_nutch_set_up_works_as_it_is(text):
    assert value(text) == 960


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("1 +\n  * 2", "Line 2, column 3: “*” cannot stand here"),
        ("'1 @ 2'", "Line 1, column 4: “@” cannot stand here"),
        ("(1 + 2", "Line 1, column 7: A “)” is missing"),
        ("if (true) { 1\n", "Line 1, column 14: A “}” is missing"),
        ("1 +", "Line 1, column 4: It ends too early"),
        ("2 * pct96._rs_", "Line 1, column 5: There is no variable pct96._rs_. Did you mean pct9"),
        ("return 10\n00", "Line 2, column 1: The value is given before this"),
        ("if (gone) return 5000; else return 1 000", "column 38: The value is given before"),
        ("if (gone) { return 1 } else { return 2 } + 500", "The value is given before"),
        ("if (true) { 100 } return 2000", "column 19: The value is given before"),
        ("var a = 1", "It gives no value"),
        ("conf.get('a', 1)", "Line 1, column 1: There is no conf.get()"),
        ("conf.getInt('a')", "Give a key in quotes and a default"),
        ("fetched.__class__.mro()", "There is no fetched.__class__.mro()"),
        ("1e999", "too large"),
        ("(" * 101 + "1" + ")" * 101, "nested more than 100 levels"),
        ("-" * 5000 + "1", "nested more than 100 levels"),
        ("1?1:" * 2000 + "1", "nested more than 100 levels"),
        ("1" + "+1" * 5000, "Line 1, column 10001: It is longer than 10,000 characters"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_expression_is_refused_with_its_position(text, told):
    with pytest.raises(ExpressionError) as refusal:
        compile_expression(text, VARIABLES)
    assert told in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("1 / gone", "Line 1, column 3: This divides by zero"),
        ("pct95._rs_ + 1", "pct95._rs_ has no value yet"),
        ("gone < 1", "A number is needed here, not true"),
        ("if (gone) return 1", "It ends without a value"),
        ("conf.getInt('half', 1)", "half is 0.5, which is not a whole number"),
        ("var a = 9;" + "a = a * a;" * 20 + "a", "The number grows too large"),
    ],
)
def test_an_expression_that_fails_on_a_host_says_why(text, told):
    program = compile_expression(text, VARIABLES)
    with pytest.raises(ExpressionError) as failure:
        run(program, Statistics().variables, TABLE)
    assert told in str(failure.value)


def check_value_or_position(text):
    try:
        assert isinstance(value(text), int)
    except ExpressionError as error:
        lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        line, column = error.position
        assert 1 <= line <= len(lines)
        assert 1 <= column <= len(lines[line - 1]) + 1


_TERMINALS = {
    "NAME": st.sampled_from([" gone ", " fetched ", " a ", " conf ", " getInt "]),
    "NUMBER": st.sampled_from([" 0 ", " 3 ", " 0.5 ", " 1e308 "]),
    "STRING": st.sampled_from(["'whole'", '"half"']),
    "COMMENT": st.just("/* */"),
}
_SENTENCES = from_lark(Lark(GRAMMAR, parser="lalr", lexer="basic"), explicit=_TERMINALS)


@given(_SENTENCES, st.integers(0, 200), st.integers(0, 3), st.text(max_size=3))
def test_any_text_gives_a_value_or_an_error_with_its_position(sentence, at, cut, noise):
    check_value_or_position(sentence)
    at %= len(sentence) + 1
    check_value_or_position(sentence[:at] + noise + sentence[at + cut :])


def _sum(left, symbol, right):
    work_out = {"+": operator.add, "-": operator.sub, "*": operator.mul}[symbol]
    return f"({left[0]} {symbol} {right[0]})", work_out(left[1], right[1])


_SUMS = st.recursive(
    st.builds(lambda a, b: (f"{a} / {b}", Fraction(a, b)), st.integers(-9, 9), st.integers(1, 6)),
    lambda sums: st.builds(_sum, sums, st.sampled_from("+-*"), sums),
    max_leaves=5,
)


@given(_SUMS)
def test_arithmetic_agrees_with_exact_fractions_rounded_half_up(example):
    text, exact = example
    assert value(text) == floor(exact + Fraction(1, 2))
