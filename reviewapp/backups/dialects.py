"""Where SQLite and PostgreSQL differ for a backup: in SQL, and in values, which it stores alike from both."""

import io
import json
import re
import sqlite3
import time
from abc import ABC, abstractmethod
from base64 import b64decode, b64encode
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from django.core.management.color import no_style
from django.db import IntegrityError, OperationalError, connection, models, transaction

from reviewapp.backups.schema import Table
from reviewapp.locks import LOCK_HOLDER

Rows = Sequence[Sequence[Any]]
Convert = Callable[[Any], Any]

LINGERING_SECONDS = 3
# PostgreSQL stores neither a NUL nor half of a surrogate pair. One character for one keeps every offset.
UNSTORABLE, REPLACEMENT = re.compile(r"[\x00\ud800-\udfff]"), "\ufffd"


class _SchemaObject(NamedTuple):
    """An index, a foreign key or a trigger."""

    table: str
    drop: str
    create: str
    # For a trigger, what it does.
    body: str


def current() -> "Dialect":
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


def converted(rows: Iterable[Sequence[Any]], converters: Sequence[Convert | None]) -> Iterator[list[Any]]:
    """The rows with each column's converter applied, where it has one. Nulls stay."""
    needed = [(place, convert) for place, convert in enumerate(converters) if convert]
    for given in rows:
        row = list(given)
        for place, convert in needed:
            if row[place] is not None:
                row[place] = convert(row[place])
        yield row


def to_backup(field: models.Field) -> Convert | None:
    """The converter from what the database's driver returns. None where that will do as it is."""
    match _kind_of(field):
        case models.DateTimeField():
            # SQLite's have no zone, and are in UTC.
            return lambda moment: (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat()
        case models.DateField() | models.TimeField() | models.DecimalField():
            return str
        case models.DurationField() if connection.features.has_native_duration_field:
            return lambda duration: duration // timedelta(microseconds=1)
        case models.UUIDField():
            return lambda value: str(UUID(str(value)))
        case models.BinaryField():
            return lambda value: b64encode(value).decode()
    return None


def to_database(field: models.Field) -> Convert | None:
    """The converter to what SQLite stores, or to what PostgreSQL's COPY reads once it is made text."""
    is_sqlite = connection.vendor == "sqlite"
    match _kind_of(field):
        case models.DateTimeField() if is_sqlite:
            return lambda text: str(datetime.fromisoformat(text).astimezone(UTC).replace(tzinfo=None))
        case models.DateField() if is_sqlite:
            return lambda text: str(date.fromisoformat(text))
        case models.DurationField() if not is_sqlite:
            return "{} microseconds".format
        case models.UUIDField():
            return lambda text: UUID(text).hex
        case models.BinaryField():
            return b64decode if is_sqlite else lambda text: rf"\x{b64decode(text).hex()}"
        case models.JSONField() if is_sqlite:
            # SQLite compares JSON as text, so it must be spelt as Django spells it.
            return lambda text: json.dumps(json.loads(text))
    return None


def nearest_in_postgresql(field: models.Field) -> Convert | None:
    """The converter that makes a value fit PostgreSQL. SQLite enforces no size, and takes any character."""
    if field.primary_key or field.is_relation:
        return None
    match field:
        case models.JSONField():
            return _storable_json
        case models.CharField() | models.FileField():
            return lambda text: _storable(text)[: field.max_length]
        case models.TextField():
            return _storable
        case models.IntegerField():
            least, greatest = connection.ops.integer_field_range(field.get_internal_type())
            return lambda number: number if least <= number <= greatest else min(max(number, least), greatest)
        case models.DecimalField():
            most = Decimal("9" * field.max_digits).scaleb(-field.decimal_places)
            return lambda text: text if abs(Decimal(text)) <= most else str(most.copy_sign(Decimal(text)))
    return None


def _kind_of(field: models.Field) -> models.Field:
    """The field that gives a column its type. A foreign key has that of the column that it points at."""
    return _kind_of(field.target_field) if isinstance(field, models.ForeignKey) else field


def _storable(text: str) -> str:
    return text.replace("\x00", REPLACEMENT)


def _storable_json(text: str) -> str:
    if r"\u0000" not in text and r"\ud" not in text:
        return text
    value = json.loads(text)
    mended = _mended(value)
    return text if mended == value else json.dumps(mended)


def _mended(value: Any) -> Any:
    if isinstance(value, dict):
        return {_mended(key): _mended(one) for key, one in value.items()}
    if isinstance(value, list):
        return list(map(_mended, value))
    return UNSTORABLE.sub(REPLACEMENT, value) if isinstance(value, str) else value
