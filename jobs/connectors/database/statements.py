"""The statements that are made of the administrator's query, and the check of its columns."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Select, bindparam, case, column, false, func, literal_column, select, text

from jobs.connectors.base import Failed
from jobs.connectors.database.query import without_ending
from jobs.connectors.database.session import QueryFailed, Session

BODIES = ("text", "html", "file")
FILE_SIZE = " size"  # no column's name, since those are stripped

_NEEDED = "It needs id, title, and one of text, html or file. Name a column with AS."


class Statements:
    """`names` are those of a whole row's columns, in lower case. The first is always the id."""

    def __init__(self, session: Session, query: str, most_bytes: int) -> None:
        """Asks the database for the query's columns. Raises QueryFailed."""
        # To SQLAlchemy, an unescaped colon would begin a parameter.
        inner = text(without_ending(query).replace(":", "\\:") + "\n")
        nothing: Select[Any] = select(literal_column("*")).select_from(
            inner.columns().subquery("q")
        )
        given = list(session.rows_of(nothing.where(false())).freeze()().keys())
        lowered = [name.strip().lower() for name in given]
        self.body = _body_among(lowered)
        rows = inner.columns(*map(column, given)).subquery("q")
        self._columns = columns = dict(zip(lowered, rows.c, strict=True))
        self.has_times, self.has_readers = "changed_at" in columns, "readers" in columns

        whole: dict[str, Any] = {"id": columns["id"], **columns}
        if self.body == "file":
            whole[FILE_SIZE] = size = getattr(func, session.driver.size)(columns["file"])
            whole["file"] = case((size <= literal_column(str(most_bytes)), columns["file"]))
        self.names = list(whole)
        self._whole = select(*whole.values())

    def by_ids(self) -> Select[Any]:
        return self._whole.where(self._columns["id"].in_(bindparam("ids", expanding=True)))

    def newest_time(self) -> Select[Any, Any]:
        """With the database's own clock, which is in the zone of its times."""
        return select(func.max(self._columns["changed_at"]), literal_column("CURRENT_TIMESTAMP"))

    def newest_until(self) -> Select[Any]:
        changed_at = self._columns["changed_at"]
        return select(func.max(changed_at)).where(changed_at <= bindparam("until"))

    def times_before_newest(self) -> Select[Any]:
        brief = (self._columns[n] for n in ("id", "changed_at", "readers") if n in self._columns)
        return select(*brief).where(self._columns["changed_at"] < bindparam("newest"))

    def whole_rows(self, since_newest: bool) -> Select[Any]:
        if not since_newest:
            return self._whole
        # IS NULL would not do: in MySQL it also holds for 0000-00-00, which is older as well.
        is_older = self._columns["changed_at"] < bindparam("newest")
        return self._whole.where(case((is_older, literal_column("1"))).is_(None))


def _body_among(names: Sequence[str]) -> str:
    bodies = [name for name in BODIES if name in names]
    if doubled := [name for name, count in Counter(names).items() if count > 1]:
        told = f"The query has two columns named “{doubled[0]}”. Rename one with AS."
    elif lacking := [name for name in ("id", "title") if name not in names]:
        told = f"The query has no column “{lacking[0]}”, only {', '.join(names)}. {_NEEDED}"
    elif len(bodies) > 1:
        told = f"The query has both “{bodies[0]}” and “{bodies[1]}”. {_NEEDED}"
    elif not bodies:
        told = f"The query has no column for the content, only {', '.join(names)}. {_NEEDED}"
    else:
        return bodies[0]
    raise QueryFailed(Failed(told, final=True, of_host=True, hopeless=True))
