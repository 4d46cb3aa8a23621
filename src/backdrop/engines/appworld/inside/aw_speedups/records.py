"""The apps' plain lookups, without an ORM session each.

An app makes dozens of lookups a call, and SQLAlchemy takes twenty times as long over each as SQLite
does. These ask SQLite for the same rows in the same order, and build the records that it would.
Whatever is not plain goes to AppWorld's own method.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, lru_cache, wraps
from typing import Any

from appworld.apps.model_lib import EnrichedDateTimeType, SQLModel
from appworld.common.utils import modelize
from sqlalchemy.orm import configure_mappers

from aw_speedups.indexes import indexed

_PLAIN = {"Integer": int, "AutoString": str, "Boolean": bool}
_LOADED: dict[Any, tuple[object, list[Any]]] = {}


class NotPlain(Exception):
    """Only AppWorld's own method is sure to give this lookup's result, or its error."""


class Table:
    def __init__(self, model: Any) -> None:
        self.model, self.name = model, model.__tablename__
        configure_mappers()
        mapper, dialect = model.__mapper__, model.db.engine.dialect
        # The order in which SQLAlchemy fills a record, which its `dict` then has.
        columns = [each.columns[0] for each in mapper._prop_set]
        self._names = [column.name for column in columns]
        self._plain = {column.name: _PLAIN.get(type(column.type).__name__) for column in columns}
        del self._plain["record_hash"]  # AppWorld filters by it in Python.
        self._columns = ", ".join(f'"{name}"' for name in self._names)
        self._new = mapper.class_manager.new_instance
        self._readers = [
            (column.name, _kept(read) if isinstance(column.type, EnrichedDateTimeType) else read)
            for column in columns
            if (read := column.type._cached_result_processor(dialect, None))
        ]

    def select(self, columns: str, filters: dict[str, Any]) -> list[Any]:
        connection = self.model.db.connection
        if connection.in_transaction:  # Closing a session would roll it back.
            raise NotPlain
        clauses, values = [], []
        for key, value in filters.items():
            name = key.removesuffix("__in")
            if not (kind := self._plain.get(name)):
                raise NotPlain
            if name != key:
                if kind is bool or type(value) is not list or {*map(type, value)} != {kind}:
                    raise NotPlain
                clauses.append(f'"{name}" IN ({", ".join("?" * len(value))})')
                values += value
            elif value is None:
                clauses.append(f'"{name}" IS NULL')
            elif type(value) is not kind:
                raise NotPlain
            elif kind is bool:
                clauses.append(f'"{name}" = {value:d}')
            else:
                clauses.append(f'"{name}" = ?')
                values.append(value)
        where = f" WHERE {' AND '.join(clauses)}" if clauses else ""
        query = f'SELECT {columns} FROM "{self.name}"{where}'
        if any(name.endswith("_id") for name in filters):
            query = indexed(connection, self.name, query, values)
        rows: list[Any] = connection.execute(query, values).fetchall()
        return rows

    def records(self, filters: dict[str, Any]) -> list[Any]:
        found = []
        for row in self.select(self._columns, filters):
            record = self._new()
            fields = record.__dict__
            fields.update(zip(self._names, row, strict=True))
            for name, read in self._readers:
                fields[name] = read(fields[name])
            fields["_sa_instance_state"].key = self.model, (fields["id"],), None
            record.set_db_home_path()
            found.append(record)
        return found


def _kept(read: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Times are slow to parse, and cannot be changed once made."""
    return lru_cache(maxsize=4096, typed=True)(read)


table = cache(Table)


def by_id(model: Any, id: int) -> Any:
    if id is None:
        raise NotPlain
    return next(iter(table(model).records({"id": id})), None)


def find_all(model: Any, from_records: list[Any] | None = None, **filters: Any) -> list[Any]:
    if from_records is None:
        return table(model).records(filters)
    if not filters or "id__in" in filters:
        raise NotPlain
    given = {record.id: record for record in from_records}
    filters["id__in"] = [record.id for record in from_records]
    return [given[id_] for (id_,) in table(model).select("id", filters)]


def find_one(model: Any, from_records: list[Any] | None = None, **filters: Any) -> Any:
    if not filters:
        raise NotPlain
    return next(iter(find_all(model, from_records, **filters)), None)


def count(model: Any, **filters: Any) -> Any:
    return table(model).select("count(id)", filters)[0][0]


def size(model: Any) -> Any:
    return table(model).select("count(*)", {})[0][0]


def _exists(model: Any, id: int) -> bool:
    return bool(table(model).select("1", {"id": id}))


def _all(model: Any) -> list[Any]:
    state, records = _LOADED.get(model, (None, []))
    if state == (model.db.connection, model.db.connection.total_changes):
        return list(records)
    return table(model).records({})


QUICK: dict[str, Callable[..., Any]] = {
    "_exists": _exists,
    "all": _all,
    "by_id": by_id,
    "count": count,
    "find_all": find_all,
    "find_one": find_one,
    "size": size,
}
STOCK = {name: getattr(SQLModel, name).__func__ for name in QUICK}
STOCK_VALIDATE_LINKS = SQLModel._validate_dependents_exist


def _either(quick: Callable[..., Any], stock: Callable[..., Any]) -> Any:
    @wraps(stock)
    def look_up(*arguments: Any, **named: Any) -> Any:
        try:
            return quick(*arguments, **named)
        except Exception:  # A lookup changes nothing, so AppWorld can make it again and raise.
            pass
        return stock(*arguments, **named)

    return classmethod(look_up)


@cache
def _list_links(model: Any) -> list[tuple[str, Any]]:
    """Each required field that holds ids, with the model that they are ids of."""
    return [
        (name, model.model(modelize(model.field_mapping().get(name, name).removesuffix(suffix))))
        for name in model.properties(required=True)
        for suffix in ("_id", "_ids")
        if name.endswith(suffix)
    ]


def _validate_links(record: Any, session: Any) -> None:
    """Each save checks that what the record refers to exists. AppWorld words the complaint."""
    with suppress(Exception):
        # A query of a session that holds records would first write them.
        if not session.new and all(
            _exists(linked, id_)
            for name, linked in _list_links(record.__class__)
            for id_ in (getattr(record, name) if name.endswith("s") else [getattr(record, name)])
        ):
            return
    STOCK_VALIDATE_LINKS(record, session)


def quicken(models: Iterable[Any]) -> None:
    for model in models:
        table(model)
    for name, quick in QUICK.items():
        setattr(SQLModel, name, _either(quick, STOCK[name]))
    SQLModel._validate_dependents_exist = _validate_links


def keep_loaded(model: Any) -> None:
    """Load all of a model's records once, for as long as its database is as it is now.

    It is for the API docs, which each lookup loads whole, and which no API changes.
    """
    connection = model.db.connection
    _LOADED[model] = (connection, connection.total_changes), model.all()


def forget_loaded() -> None:
    """For when a database is replaced whole, which SQLite does not count as a change."""
    _LOADED.clear()
