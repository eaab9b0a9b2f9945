"""Compiles an expression's text into a program.

The parser works from the leaves up, without recursion, so no text can exhaust Python's stack.
"""

import difflib
import html
import math
import re
from collections.abc import Collection
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from jobs.policy.common.text import one_line
from jobs.policy.expressions.grammar import GRAMMAR, SYMBOLS, unwrapped
from jobs.policy.expressions.machine import Do, ExpressionError, Instruction, Position, Program

LONGEST = 10_000
DEEPEST = 100

_IS_WHOLE = {"getInt": True, "getLong": True, "getFloat": False, "getDouble": False}
_CLOSERS = {"RPAR": "A “)” is missing.", "RBRACE": "A “}” is missing."}


class _Code(NamedTuple):
    """The instructions for one part of an expression.

    `ends`: no statement after this part can ever run. `has_bare_value`: the part has a value
    without `return`. No statement may follow such a part, because JEXL would ignore the value and
    go on.
    """

    steps: list[Instruction]
    at: Position
    depth: int = 0
    ends: bool = False
    has_bare_value: bool = False


@lru_cache(maxsize=256)
def compile_expression(text: str, variables: frozenset[str]) -> Program:
    """Raises ExpressionError."""
    if len(text := unwrapped(text)) > LONGEST:
        raise ExpressionError(f"It is longer than {LONGEST:,} characters.", _end(text[:LONGEST]))
    end = _end(text.rstrip())
    try:
        code: Any = _parser().parse(text)
    except UnexpectedCharacters as error:
        what = f"“{error.char}”" if error.char.isprintable() else ascii(error.char)
        raise ExpressionError(f"{what} cannot stand here.", _at(error)) from None
    except UnexpectedToken as error:
        if error.token.type != "$END":
            cause = f"“{one_line(error.token)[:40]}” cannot stand here."
            raise ExpressionError(cause, _at(error)) from None
        missing = (hint for name, hint in _CLOSERS.items() if name in error.accepts)
        raise ExpressionError(next(missing, "It ends too early."), end) from None
    if not any(step.do == Do.RETURN for step in code.steps):
        raise ExpressionError("It gives no value. End it with a number or a return.", end)
    _check_names(code.steps, variables)
    return (
        *code.steps,
        Instruction(Do.FAIL, "It ends without a value. Add an else or a return.", end),
    )


def _check_names(steps: list[Instruction], variables: Collection[str]) -> None:
    known = set(variables)
    for do, name, at in steps:
        if do == Do.STORE:
            known.add(name)
        elif do == Do.LOAD and name not in known:
            near = difflib.get_close_matches(name[:40], sorted(known), 1)
            hint = f" Did you mean {near[0]}?" if near else ""
            raise ExpressionError(f"There is no variable {name[:40]}.{hint}", at)


def _at(token: Any) -> Position:
    return Position(token.line, token.column)


def _end(text: str) -> Position:
    return Position(text.count("\n") + 1, len(text.rpartition("\n")[2]) + 1)


def _nested(steps: list[Instruction], at: Position, *parts: _Code) -> _Code:
    if (depth := 1 + max(part.depth for part in parts)) > DEEPEST:
        raise ExpressionError(f"It is nested more than {DEEPEST} levels deep.", at)
    return _Code(steps, at, depth)


def _fork(
    condition: _Code, then: list[Instruction], otherwise: list[Instruction], at: Position
) -> list[Instruction]:
    skip_then = Instruction(Do.SKIP_UNLESS, len(then) + 1, at)
    return [
        *condition.steps,
        skip_then,
        *then,
        Instruction(Do.SKIP, len(otherwise), at),
        *otherwise,
    ]


@v_args(inline=True)
class _Compiler(Transformer[Token, _Code]):
    """A method for each rule of the grammar."""

    def start(self, code: _Code) -> _Code:
        return code

    body = start

    def statements(self, *parts: _Code) -> _Code:
        for before, part in pairwise(parts):
            if before.ends or before.has_bare_value:
                cause = "The value is given before this. Is an operator, return or else missing?"
                raise ExpressionError(cause, part.at)
        steps = [step for part in parts for step in part.steps]
        depth = max((part.depth for part in parts), default=0)
        return parts[-1]._replace(steps=steps, depth=depth) if parts else _Code([], Position(1, 1))

    def assignment(self, name: Token, value: _Code) -> _Code:
        return _Code(
            [*value.steps, Instruction(Do.STORE, str(name), _at(name))], _at(name), value.depth
        )

    def last_value(self, value: _Code) -> _Code:
        steps = [*value.steps, Instruction(Do.RETURN, None, value.at)]
        return value._replace(steps=steps, ends=True, has_bare_value=True)

    def returning(self, word: Token, value: _Code) -> _Code:
        return self.last_value(value)._replace(at=_at(word), has_bare_value=False)

    def branch(self, word: Token, condition: _Code, then: _Code, otherwise: _Code | None) -> _Code:
        otherwise = otherwise or _Code([], _at(word))
        steps = _fork(condition, then.steps, otherwise.steps, _at(word))
        return _nested(steps, _at(word), condition, then, otherwise)._replace(
            ends=then.ends and otherwise.ends,
            has_bare_value=then.has_bare_value or otherwise.has_bare_value,
        )

    def choice(self, condition: _Code, mark: Token, then: _Code, otherwise: _Code) -> _Code:
        steps = _fork(condition, then.steps, otherwise.steps, _at(mark))
        return _nested(steps, condition.at, condition, then, otherwise)

    def any_of(self, left: _Code, symbol: Token, right: _Code) -> _Code:
        steps = _fork(left, [Instruction(Do.PUSH, True, _at(symbol))], _truth(right), _at(symbol))
        return _Code(steps, left.at, max(left.depth, right.depth))

    def all_of(self, left: _Code, symbol: Token, right: _Code) -> _Code:
        steps = _fork(left, _truth(right), [Instruction(Do.PUSH, False, _at(symbol))], _at(symbol))
        return _Code(steps, left.at, max(left.depth, right.depth))

    def combine(self, left: _Code, symbol: Token, right: _Code) -> _Code:
        step = Instruction(
            Do.COMBINE, SYMBOLS.get(symbol) or html.unescape(str(symbol)), _at(symbol)
        )
        return _Code([*left.steps, *right.steps, step], left.at, max(left.depth, right.depth))

    def prefix(self, symbol: Token, value: _Code) -> _Code:
        does = {"-": [Do.NEGATE], "+": [Do.NEGATE, Do.NEGATE]}.get(symbol, [Do.NOT])
        steps = [*value.steps, *(Instruction(do, None, _at(symbol)) for do in does)]
        return _nested(steps, _at(symbol), value)

    def group(self, value: _Code) -> _Code:
        return _nested(value.steps, value.at, value)

    def number(self, digits: Token) -> _Code:
        if not math.isfinite(value := float(digits.rstrip("lLdDfF"))):
            raise ExpressionError("The number is too large.", _at(digits))
        return _Code([Instruction(Do.PUSH, value, _at(digits))], _at(digits))

    def truth(self, word: Token) -> _Code:
        return _Code([Instruction(Do.PUSH, word == "true", _at(word))], _at(word))

    def variable(self, *names: Token) -> _Code:
        return _Code([Instruction(Do.LOAD, ".".join(names), _at(names[0]))], _at(names[0]))

    def call(self, *parts: Any) -> _Code:
        names = [part for part in parts if isinstance(part, Token) and part.type == "NAME"]
        arguments, at = parts[len(names) :], _at(names[0])
        if names[:-1] != ["conf"] or names[-1] not in _IS_WHOLE:
            known = ", ".join(f"conf.{name}" for name in _IS_WHOLE)
            raise ExpressionError(f"There is no {'.'.join(names)[:40]}(). Use {known}.", at)
        if [type(argument) for argument in arguments] != [Token, _Code]:
            example = f'conf.{names[-1]}("generate.max.count", 300)'
            raise ExpressionError(f"Give a key in quotes and a default, as in {example}.", at)
        key = re.sub(r"""[\s\\"'“”‘’]""", "", html.unescape(arguments[0]))
        step = Instruction(Do.CONF, (key, _IS_WHOLE[names[-1]]), at)
        return _nested([*arguments[1].steps, step], at, arguments[1])


def _truth(value: _Code) -> list[Instruction]:
    return [*value.steps, Instruction(Do.NOT, None, value.at), Instruction(Do.NOT, None, value.at)]


@cache
def _parser() -> Lark:
    return Lark(GRAMMAR, parser="lalr", lexer="basic", transformer=_Compiler())
