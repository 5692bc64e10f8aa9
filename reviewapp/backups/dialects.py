"""The SQL for backups and restores in which SQLite and PostgreSQL differ."""

import io
import re
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from django.core.management.color import no_style
from django.db import IntegrityError, OperationalError, connection, transaction

from reviewapp.backups.schema import Table
from reviewapp.locks import LOCK_HOLDER

Rows = Sequence[Sequence[Any]]

LINGERING_SECONDS = 3


class _SchemaObject(NamedTuple):
    """An index, a foreign key or a trigger."""

    table: str
    drop: str
    create: str
    # For a trigger, what it does.
    body: str


def current() -> "Dialect":
    """The dialect of this installation's database."""
    return PostgreSQL() if connection.vendor == "postgresql" else SQLite()


def address() -> list[str]:
    """What tells this database from any other."""
    return [str(connection.settings_dict[part]) for part in ("HOST", "PORT", "NAME")]


def stays_connected(is_connected: Callable[[], bool]) -> bool:
    """Whether another client is still there after a moment, as one that is just stopping is not."""
    deadline = time.monotonic() + LINGERING_SECONDS
    while (found := is_connected()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return found


def query(sql: str, *parameters: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters or None)
        return cursor.fetchall() if cursor.description else []


def quoted(name: str) -> str:
    return connection.ops.quote_name(name)


class Dialect(ABC):
    """What a backup or a restore asks of either database."""

    begin_reading: str

    @contextmanager
    def consistent_reads(self) -> Iterator[None]:
        """Makes every query inside see the database as the first one did, while others go on writing."""
        query(self.begin_reading)
        try:
            yield
        finally:
            query("ROLLBACK")

    @contextmanager
    def emptied(self, tables: Collection[Table]) -> Iterator[None]:
        """Empties the tables, and gives one transaction in which to fill them again.

        Indexes and foreign keys come off meanwhile, since making them afterwards is several times as quick.
        So do triggers, whose work is in the backup already, except those that fill a table with no model.
        """
        names = {table._meta.db_table for table in tables}
        derived = set(connection.introspection.table_names()) - names
        with connection.constraint_checks_disabled(), transaction.atomic():
            dropped = [
                one
                for one in map(_SchemaObject._make, self.schema_objects())
                if one.table in names and derived.isdisjoint(re.findall(r"\w+", one.body))
            ]
            for one in dropped:
                query(one.drop)
            for statement in connection.ops.sql_flush(no_style(), sorted(names), reset_sequences=True):
                query(statement)
            yield
            for one in dropped:
                query(one.create)
            self.finish_loading()

    @abstractmethod
    def has_other_users(self) -> bool: ...

    def has_app_connected(self) -> bool:
        """Whether another client may be Picolight, of any release."""
        return self.has_other_users()

    @abstractmethod
    def schema_objects(self) -> Rows: ...

    @abstractmethod
    def insert(self, table: str, columns: Sequence[str], rows: Rows) -> None: ...

    @abstractmethod
    def finish_loading(self) -> None: ...

    @abstractmethod
    def last_id(self, table: str, column: str) -> int:
        """The last id that a table gave out, which may be that of a row since deleted."""

    @abstractmethod
    def set_last_id(self, table: str, column: str, number: int) -> None: ...


class SQLite(Dialect):
    # `atomic` would take the write lock.
    begin_reading = "BEGIN DEFERRED"

    def has_other_users(self) -> bool:
        """Only the sole user of a database can take it out of WAL mode."""
        try:
            query("PRAGMA journal_mode=DELETE")
        except OperationalError as error:
            if getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_BUSY:
                raise
            return True
        query("PRAGMA journal_mode=WAL")
        return False

    def schema_objects(self) -> Rows:
        return query(
            """SELECT tbl_name, 'DROP ' || type || ' "' || name || '"', sql, iif(type = 'trigger', sql, '')
            FROM sqlite_master WHERE type IN ('index', 'trigger') AND sql IS NOT NULL ORDER BY rowid"""
        )

    def insert(self, table: str, columns: Sequence[str], rows: Rows) -> None:
        names, places = ", ".join(map(quoted, columns)), ", ".join(["%s"] * len(columns))
        with connection.cursor() as cursor:
            cursor.executemany(f"INSERT INTO {quoted(table)} ({names}) VALUES ({places})", rows)

    def finish_loading(self) -> None:
        if broken := query('SELECT "table", parent FROM pragma_foreign_key_check LIMIT 1'):
            raise IntegrityError("a row of {} points at one that {} lacks".format(*broken[0]))

    def last_id(self, table: str, column: str) -> int:
        return query("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = %s", table)[0][0]

    def set_last_id(self, table: str, column: str, number: int) -> None:
        query("DELETE FROM sqlite_sequence WHERE name = %s", table)
        query("INSERT INTO sqlite_sequence VALUES (%s, %s)", table, number)


class PostgreSQL(Dialect):
    begin_reading = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

    def has_other_users(self) -> bool:
        return self._has_client("usename = session_user AND backend_type = 'client backend'")

    def has_app_connected(self) -> bool:
        """Picolight may write, and has no name but one from DATABASE_URL. psql and pg_dump give theirs."""
        return self._has_client(
            """application_name IN ('', current_setting('application_name'))
            AND has_table_privilege(usesysid, to_regclass('jobs_job'), 'INSERT')"""
        )

    def _has_client(self, condition: str) -> bool:
        others = """SELECT pid FROM pg_stat_activity
            WHERE datname = current_database() AND pid <> pg_backend_pid() AND application_name <> %s"""
        return bool(query(f"{others} AND {condition}", LOCK_HOLDER))

    def schema_objects(self) -> Rows:
        return query(
            """SELECT relname, "drop", "create", body FROM (
                SELECT 1 AS place, indrelid AS owner, format('DROP INDEX %s', indexrelid::regclass) AS "drop",
                    pg_get_indexdef(indexrelid) AS "create", '' AS body
                FROM pg_index WHERE NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid)
                UNION ALL
                SELECT 2, conrelid, format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
                    format('ALTER TABLE %s ADD CONSTRAINT %I %s',
                        conrelid::regclass, conname, pg_get_constraintdef(oid)), ''
                FROM pg_constraint WHERE contype = 'f'
                UNION ALL
                SELECT 3, tgrelid, format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass),
                    pg_get_triggerdef(pg_trigger.oid), prosrc
                FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid WHERE NOT tgisinternal
            ) objects JOIN pg_class ON oid = owner WHERE pg_table_is_visible(oid) ORDER BY place"""
        )

    def insert(self, table: str, columns: Sequence[str], rows: Rows) -> None:
        lines = "".join(f"{','.join(map(_cell, row))}\n" for row in rows)
        statement = f"COPY {quoted(table)} ({', '.join(map(quoted, columns))}) FROM STDIN (FORMAT csv)"
        with connection.cursor() as cursor, connection.wrap_database_errors:
            cursor.copy_expert(statement, io.BytesIO(lines.encode()), size=1 << 16)

    def finish_loading(self) -> None:
        # Until autovacuum got to it, every plan would be made for empty tables.
        for table in connection.introspection.table_names():
            query(f"ANALYZE {quoted(table)}")

    def last_id(self, table: str, column: str) -> int:
        sql = "SELECT coalesce(pg_sequence_last_value(pg_get_serial_sequence(%s, %s)), 0)"
        return query(sql, quoted(table), column)[0][0]

    def set_last_id(self, table: str, column: str, number: int) -> None:
        query("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", quoted(table), column, number)


def _cell(value: object) -> str:
    """A value as CSV. COPY tells an empty text from a null by its quotes."""
    if isinstance(value, str):
        return '"' + value.replace('"', '""') + '"'
    return "" if value is None else str(value)
