"""Indexes that only our own lookups can use, so that no other query's rows change their order.

The apps find a user's rows by scanning whole tables. An ordinary index would change the plans of
queries that leave their order to the plan. These are partial, with a condition that is always
true, and SQLite uses such an index only for a query that repeats its condition.
"""

import sqlite3

_OURS = "typeof(id) != 'ours'"
_FEWEST_ROWS = 500  # Fewer are scanned in no time.


def add_indexes(database: sqlite3.Connection) -> None:
    """Index each reference in each large table."""
    query = """SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c
        WHERE t.type = 'table' AND t.sql LIKE '%record_hash%' AND c.name GLOB '*_id'"""
    for table, column in database.execute(query).fetchall():
        if database.execute(f'SELECT count(*) FROM "{table}"').fetchone()[0] >= _FEWEST_ROWS:
            index = f'"ours_{table}_{column}" ON "{table}" ("{column}")'
            database.execute(f"CREATE INDEX {index} WHERE {_OURS}")


def indexed(database: sqlite3.Connection, table: str, query: str, values: list[object]) -> str:
    """A query of one table with the same rows in the same order, which may use those indexes."""
    plan = [row[3] for row in database.execute(f"EXPLAIN QUERY PLAN {query}", values)]
    return f"{query} AND {_OURS} ORDER BY id" if plan == [f"SCAN {table}"] else query
