"""Keeps SQLite's full-text index in step with the documents. Their text never changes, so none is updated."""

from django.db import transaction
from django.db.backends.base.base import BaseDatabaseWrapper

TRIGGERS = {
    "search_text_insert": """AFTER INSERT ON corpus_document BEGIN
        INSERT INTO search_text (rowid, text) VALUES (new.id, new.text);
    END""",
    "search_text_delete": """AFTER DELETE ON corpus_document BEGIN
        INSERT INTO search_text (search_text, rowid, text) VALUES ('delete', old.id, old.text);
    END""",
}


def mend_sqlite_index(connection: BaseDatabaseWrapper) -> None:
    """Django alters a SQLite table by making it anew, which silently drops its triggers."""
    if connection.vendor != "sqlite":
        return
    with connection.cursor() as cursor:
        present = {name for (name,) in cursor.execute("SELECT name FROM sqlite_master").fetchall()}
        if "search_text" not in present or not (missing := TRIGGERS.keys() - present):
            return
        with transaction.atomic(connection.alias):
            for name in missing:
                cursor.execute(f"CREATE TRIGGER {name} {TRIGGERS[name]}")
            # Documents may have come or gone while nothing watched.
            cursor.execute("INSERT INTO search_text (search_text) VALUES ('rebuild')")
