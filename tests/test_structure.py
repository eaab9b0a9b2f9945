"""Rules of the source's structure that neither ruff nor import-linter can hold."""

import ast
import re
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MOST_MODULES = 15
# Django finds these classes by their names.
REQUIRED_NAMES = {"Command", "DatabaseWrapper", "Media", "Meta", "Migration"}

# The last word in the name of something that holds a message.
MESSAGE = re.compile(r"(?:^|_)(?:reason|error|message|msg|detail|problem|why|told|because)$")
# These may hold a code, such as "exclude", so only a phrase or a capitalised word counts.
LABEL = re.compile(r"(?:^|_)(?:cause|action|obstacle)$")
PHRASE = re.compile(r"[A-Za-z.:] |^[A-Z][a-z]+$")
TEXT_TESTS = {"startswith", "endswith", "find", "rfind", "index", "count", "replace", "split"}
TEXT_TESTS |= {"rsplit", "partition", "rpartition", "removeprefix", "removesuffix"}
PATTERN_TESTS = {"match", "fullmatch", "search", "findall", "finditer", "sub"}
QUERIES = {"filter", "exclude", "get", "Q", "When"}

# Where another program gives nothing but its wording.
ONLY_WORDS = {
    ("jobs/connectors/database/drivers.py", "authentication failed"),
    ("jobs/outputs/opensearch.py", r"current version \[(\d+)\]"),
    (
        "jobs/outputs/opensearch.py",
        "pipeline with id .* does not exist|no write index|op_type of create",
    ),
    ("jobs/outputs/solr.py", "UpdateRequestProcessorChain"),
}


@cache
def modules():
    """Migrations are left out, since one may have to read what earlier versions wrote."""
    paths = (path for name in ("jobs", "crawladmin") for path in (ROOT / name).rglob("*.py"))
    return {
        str(path.relative_to(ROOT)): ast.parse(path.read_bytes())
        for path in paths
        if path.parent.name != "migrations"
    }


def name_of(node):
    """The name behind an expression: `error` for `str(error).lower()[:9]`."""
    match node:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(slice=ast.Constant(str(key))):
            return key
        case ast.Subscript(value=inner) | ast.BinOp(left=inner):
            return name_of(inner)
        case ast.Call(ast.Name("str" | "repr"), [inner]):
            return name_of(inner)
        case ast.Call(ast.Attribute(inner, "lower" | "casefold" | "strip")):
            return name_of(inner)
        case ast.Call(function):
            return name_of(function)
    return ""


def constants_in(tree):
    """The texts and regular expressions that a module names at its top level."""
    found = {}
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], ast.Constant(str(text))):
                found.setdefault(name, []).append(text)
            case ast.Assign(
                [ast.Name(name)], ast.Call(ast.Attribute(attr="compile"), [ast.Constant(str(text))])
            ):
                found.setdefault(name, []).append(text)
    return found


def texts_of(node, constants):
    match node:
        case ast.Constant(str(text)):
            return [text]
        case ast.Tuple(items) | ast.List(items) | ast.Set(items) | ast.JoinedStr(items):
            return [text for item in items for text in texts_of(item, constants)]
        case ast.Name(name):
            return constants.get(name, [])
        case ast.Attribute(ast.Name(module), name) if module.islower():
            return constants.get(f"{module}.{name}", [])
    return []


def comparisons(node):
    """The name of each thing that the node tests, with what it is tested against."""
    match node:
        case ast.Compare(left, _, [right]):
            return [(name_of(left), right), (name_of(right), left)]
        case ast.Call(ast.Attribute(ast.Name("re"), _), [pattern, *others]):
            return [(name_of(other), pattern) for other in others]
        case ast.Call(ast.Attribute(pattern, method), [*_, subject]) if method in PATTERN_TESTS:
            return [(name_of(subject), pattern)]
        case ast.Call(ast.Attribute(subject, method), [sought, *_]) if method in TEXT_TESTS:
            return [(name_of(subject), sought)]
        case ast.Call(function, _, keywords) if name_of(function) in QUERIES:
            return [(name, k.value) for k in keywords for name in (k.arg or "").split("__")]
        case ast.Match(subject, cases):
            patterns = (part for case in cases for part in ast.walk(case.pattern))
            return [(name_of(subject), p.value) for p in patterns if isinstance(p, ast.MatchValue)]
    return []


def words_tested(tree, elsewhere):
    """The literal words that a module tests against a message. `elsewhere`: others' constants."""
    constants = elsewhere | constants_in(tree)
    return {
        text
        for node in ast.walk(tree)
        if isinstance(node, (ast.Compare, ast.Call, ast.Match))
        for name, other in comparisons(node)
        for text in texts_of(other, constants)
        if (MESSAGE.search(name) and re.search(r"[A-Za-z]{2}|\. ", text))
        or (LABEL.search(name) and PHRASE.search(text))
    }


def test_no_code_tests_the_words_of_a_message():
    elsewhere = {
        key: texts
        for path, tree in modules().items()
        for name, texts in constants_in(tree).items()
        for key in (name, f"{Path(path).stem}.{name}")
        if name.isupper()
    }
    found = {
        (path, words) for path, tree in modules().items() for words in words_tested(tree, elsewhere)
    }
    assert found == ONLY_WORDS


@pytest.mark.parametrize(
    "code",
    [
        '"is not trusted" in answer.reason',
        '"login" in document.error',
        '"login" in document.answer_reason.lower()',
        '"day-of-month" in str(error)',
        'why[: why.rfind(". ") + 1]',
        'REFUSED = "Refused by the address guard: "\nREFUSED in detail',
        "documents.filter(verdict_reason__startswith=TRAP)",
        "crawl.cause == control.DAMAGED",
        'record.action == "Changed"',
        'entries.filter(action__in=["Added", "Changed"])',
        'page.obstacle == "It is a login page."',
        'error["msg"].removeprefix("Value error, ")',
        r're.match(r"Line (\d+): (.*)", problem.message)',
        'message.replace("Line ", "Address ", 1)',
        '_CLOSED = re.compile("index_closed")\n_CLOSED.search(reason[:120])',
        'match failure.reason:\n    case "It is gone.": pass',
    ],
)
def test_the_scan_finds_a_test_of_words(code):
    elsewhere = {"TRAP": ["Suspected trap"], "control.DAMAGED": ["the search has lost documents"]}
    assert words_tested(ast.parse(code), elsewhere)


@pytest.mark.parametrize(
    "code",
    [
        "answer.cause == ErrorCause.LOGIN",
        'action == "pause"',
        'error["type"] == "extra_forbidden"',
        'audits.filter(error="")',
        'reason.endswith((".", "?"))',
    ],
)
def test_the_scan_lets_a_test_of_values_pass(code):
    assert not words_tested(ast.parse(code), {})


def test_no_two_classes_share_a_name():
    nodes = (node for tree in modules().values() for node in ast.walk(tree))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert {name for name, count in names.items() if count > 1} <= REQUIRED_NAMES


def test_no_folder_of_the_engine_the_rules_or_the_screens_is_crowded():
    sizes = Counter(
        str(Path(path).parent)
        for path in modules()
        if path.startswith(("jobs/engine/", "jobs/policy/", "jobs/views/"))
        and Path(path).stem != "__init__"
    )
    assert sizes
    assert {folder: size for folder, size in sizes.items() if size > MOST_MODULES} == {}
