"""Running an expression. A program only jumps forward and holds only numbers, so it always ends."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

Value = float | bool


class Position(NamedTuple):
    line: int
    column: int


class ExpressionError(ValueError):
    def __init__(self, cause: str, position: Position) -> None:
        super().__init__(f"Line {position.line}, column {position.column}: {cause}")
        self.position = position


class Do(Enum):
    PUSH = auto()
    LOAD = auto()
    STORE = auto()
    NEGATE = auto()
    NOT = auto()
    COMBINE = auto()
    CONF = auto()  # replaces the default on the stack, if the table has the key
    SKIP = auto()
    SKIP_UNLESS = auto()
    RETURN = auto()
    FAIL = auto()


class Instruction(NamedTuple):
    do: Do
    argument: Any
    at: Position


Program = Sequence[Instruction]

_OPERATORS: dict[str, Callable[[float, float], Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": math.fmod,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def run(program: Program, variables: Mapping[str, float | None], table: Mapping[str, float]) -> int:
    """The result, rounded half up. A variable that is None has not been measured yet."""
    names: dict[str, Value | None] = dict(variables)
    stack: list[Value] = []
    following = 0
    while True:
        do, argument, at = program[following]
        following += 1
        match do:
            case Do.PUSH:
                stack.append(argument)
            case Do.LOAD:
                if (value := names.get(argument)) is None:
                    raise ExpressionError(f"{argument} has no value yet.", at)
                stack.append(value)
            case Do.STORE:
                names[argument] = stack.pop()
            case Do.NEGATE:
                stack.append(-_number(stack.pop(), at))
            case Do.NOT:
                stack.append(not stack.pop())
            case Do.COMBINE:
                stack[-2:] = [_combined(argument, stack[-2], stack[-1], at)]
            case Do.CONF:
                stack.append(_setting(argument[0], argument[1], table, stack.pop(), at))
            case Do.SKIP:
                following += argument
            case Do.SKIP_UNLESS:
                following += 0 if stack.pop() else argument
            case Do.RETURN:
                # Rounding to nine places first makes 2.4999999999999996, a float's 2.5, round up.
                return math.floor(round(_number(stack.pop(), at), 9) + 0.5)
            case Do.FAIL:
                raise ExpressionError(argument, at)


def _number(value: Value, at: Position) -> float:
    if isinstance(value, bool):
        raise ExpressionError(f"A number is needed here, not {str(value).lower()}.", at)
    return float(value)


def _combined(symbol: str, left: Value, right: Value, at: Position) -> Value:
    if symbol not in ("==", "!="):
        left, right = _number(left, at), _number(right, at)
    if symbol in ("/", "%") and not right:
        raise ExpressionError("This divides by zero.", at)
    if not math.isfinite(result := _OPERATORS[symbol](left, right)):
        raise ExpressionError("The number grows too large.", at)
    return result


def _setting(
    key: str, is_whole: bool, table: Mapping[str, float], default: Value, at: Position
) -> Value:
    if is_whole and table.get(key, 0) % 1:
        raise ExpressionError(f"{key} is {table[key]:g}, which is not a whole number.", at)
    return table.get(key, default)
