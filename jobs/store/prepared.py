"""Queries that the engine repeats, with their SQL built only once.

Building a query costs the ORM several times more than running it. A function that builds one is
therefore called with stand-ins, whose places among the parameters the real arguments then take.

An argument is an id, a token, a time, a list of ids for `among`, or None. The function must use it
as it is, and must run no query itself.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

from django.db import connection, connections
from django.db.models import BooleanField, DateTimeField, Model, QuerySet
from django.db.models.base import ModelState

from jobs.store import bulk

Arguments = TypeVarTuple("Arguments")
M = TypeVar("M", bound=Model)


class _Statement(NamedTuple):
    """`places`: by a parameter's position, that of the argument which fills it."""

    sql: str
    parameters: Sequence[Any]
    places: dict[int, int]
    compiler: Any
    converters: Any

    def run(self, arguments: Sequence[Any]) -> list[Any]:
        parameters = list(self.parameters)
        for place, position in self.places.items():
            parameters[place] = _as_parameter(arguments[position])
        found = bulk.query(self.sql, *parameters)
        if not (self.converters and found):
            return found
        # Column by column, since most columns of a batch hold only a few different values.
        columns: list[Sequence[Any]] = list(zip(*found, strict=True))
        for place, (converters, column) in self.converters.items():
            columns[place] = _converted(columns[place], converters, column)
        return list(zip(*columns, strict=True))


def _converted(values: Sequence[Any], converters: Sequence[Any], column: Any) -> list[Any]:
    database = connections[connection.alias]

    def convert(value: Any) -> Any:
        for converter in converters:
            value = converter(value, column, database)
        return value

    if isinstance(column.output_field, BooleanField | DateTimeField):
        return list(map({value: convert(value) for value in set(values)}.__getitem__, values))
    return list(map(convert, values))


def rows(build: Callable[[*Arguments], QuerySet[Any, Any]]) -> Callable[[*Arguments], list[Any]]:
    """For a `values_list`. Each row is a tuple."""
    return lambda *args: _statement(build, *map(type, args)).run(args)


def instances(build: Callable[[*Arguments], QuerySet[M]]) -> Callable[[*Arguments], list[M]]:
    """For whole rows of one model."""

    def load(*args: *Arguments) -> list[M]:
        statement = _statement(build, *map(type, args))
        return _as_instances(statement.compiler.query.model, statement.run(args))

    return load


def _as_instances(model: type[M], found: list[Any]) -> list[M]:
    """Like `Model.from_db`, without the signals that make that several times as slow."""
    names, made, alias = [f.attname for f in model._meta.concrete_fields], [], connection.alias
    for row in found:
        instance, state = object.__new__(model), ModelState()
        state.adding, state.db = False, alias
        instance.__dict__ = dict(zip(names, row, strict=True), _state=state)
        made.append(instance)
    return made


def count(build: Callable[[*Arguments], QuerySet[Any]]) -> Callable[[*Arguments], int]:
    def counting(*args: *Arguments) -> tuple[str, Sequence[Any]]:
        sql, parameters = _keys_of(build(*args))
        return f"SELECT count(*) FROM ({sql}) AS counted", parameters

    return lambda *args: _statement(counting, *map(type, args)).run(args)[0][0]


def exists(
    build: Callable[[*Arguments], QuerySet[Any] | list[QuerySet[Any]]],
) -> Callable[[*Arguments], bool]:
    """Whether the query has a row, or any of a list of queries."""

    def asking(*args: *Arguments) -> tuple[str, Sequence[Any]]:
        built = build(*args)
        parts = [_keys_of(one) for one in (built if isinstance(built, list) else [built])]
        tests = " OR ".join(f"EXISTS ({sql})" for sql, _ in parts)
        return f"SELECT {tests}", [one for _, parameters in parts for one in parameters]

    return lambda *args: bool(_statement(asking, *map(type, args)).run(args)[0][0])


def _keys_of(found: QuerySet[Any]) -> tuple[str, Sequence[Any]]:
    return found.order_by().values("pk").query.sql_with_params()


@cache
def _statement(build: Callable[..., Any], *kinds: type) -> _Statement:
    """Builds the query twice. The parameters that differ are the ones that come from arguments."""
    first, second = (list(_stand_ins(kinds, start)) for start in (30_000, 31_000))
    one, other = _compiled(build(*first)), _compiled(build(*second))
    given = [_as_parameter(stand_in) for stand_in in first]
    pairs = enumerate(zip(one.parameters, other.parameters, strict=False))
    differing = {place: value for place, (value, twin) in pairs if value != twin}
    if one.sql != other.sql or any(value not in given for value in differing.values()):
        raise TypeError(f"{build} does not use its arguments as they are.")
    return one._replace(places={place: given.index(value) for place, value in differing.items()})


def _compiled(built: Any) -> _Statement:
    if not isinstance(built, QuerySet):
        return _Statement(built[0], built[1], {}, None, {})
    compiler = built.query.get_compiler(connection=connection)
    sql, parameters = compiler.as_sql()
    columns = [column for column, *_ in compiler.select[: compiler.col_count]]
    return _Statement(sql, parameters, {}, compiler, compiler.get_converters(columns))


def _stand_ins(kinds: Sequence[type], start: int) -> Iterable[Any]:
    for number, kind in enumerate(kinds, start):
        moment = datetime(1999, 9, 9, tzinfo=UTC) + timedelta(seconds=number)
        by_kind = {int: number, str: f"#{number}", datetime: moment, list: [number]}
        yield None if kind is type(None) else by_kind[kind]


def _as_parameter(argument: Any) -> Any:
    if isinstance(argument, datetime):
        return connection.ops.adapt_datetimefield_value(argument)
    return bulk.numbers(argument) if isinstance(argument, list) else argument
