"""`search_text` indexes every document's words. Both databases cut words at all punctuation, drop accents,
keep stop words ("vitamin A") and stem English."""

from django.db import migrations

from annotation.findings.search.free_text import mend_sqlite_index

CREATE = {
    "sqlite": [
        """CREATE VIRTUAL TABLE search_text USING fts5(
            text, content=corpus_document, content_rowid=id, columnsize=0,
            tokenize='porter unicode61 remove_diacritics 2'
        )""",
    ],
    "postgresql": [
        "CREATE TEXT SEARCH DICTIONARY search_stems (TEMPLATE = snowball, LANGUAGE = english)",
        "CREATE TEXT SEARCH CONFIGURATION search_english (COPY = simple)",
        "ALTER TEXT SEARCH CONFIGURATION search_english ALTER MAPPING FOR asciiword, word WITH search_stems",
        # Left to itself, the parser takes "nausea/vomiting" for a file's path.
        r"""CREATE FUNCTION search_plain(text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN
            regexp_replace(
                regexp_replace(normalize($1, NFD), '[\u0300-\u036f]', '', 'g'), '[^[:alnum:] ]', ' ', 'g'
            )""",
        # A table of its own, so that the documents' rows stay as quick to scan. It has no foreign key,
        # which would stop Django from flushing them.
        "CREATE TABLE search_text (document_id bigint PRIMARY KEY, words tsvector NOT NULL)",
        """CREATE FUNCTION search_text_follow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF TG_OP = 'INSERT' THEN
                INSERT INTO search_text SELECT id, to_tsvector('search_english', search_plain(text)) FROM changed;
            ELSIF TG_OP = 'DELETE' THEN
                DELETE FROM search_text WHERE document_id IN (SELECT id FROM changed);
            ELSE
                DELETE FROM search_text;
            END IF;
            RETURN NULL;
        END $$""",
        """CREATE TRIGGER search_text_insert AFTER INSERT ON corpus_document
            REFERENCING NEW TABLE AS changed EXECUTE FUNCTION search_text_follow()""",
        """CREATE TRIGGER search_text_delete AFTER DELETE ON corpus_document
            REFERENCING OLD TABLE AS changed EXECUTE FUNCTION search_text_follow()""",
        """CREATE TRIGGER search_text_truncate AFTER TRUNCATE ON corpus_document
            EXECUTE FUNCTION search_text_follow()""",
        "INSERT INTO search_text SELECT id, to_tsvector('search_english', search_plain(text)) FROM corpus_document",
        "CREATE INDEX search_text_words ON search_text USING gin (words)",
    ],
}
DROP = {
    "sqlite": [
        "DROP TRIGGER IF EXISTS search_text_insert",
        "DROP TRIGGER IF EXISTS search_text_delete",
        "DROP TABLE search_text",
    ],
    "postgresql": [
        "DROP FUNCTION search_text_follow, search_plain CASCADE",
        "DROP TABLE search_text",
        "DROP TEXT SEARCH CONFIGURATION search_english",
        "DROP TEXT SEARCH DICTIONARY search_stems",
    ],
}


def create(apps, editor):
    for statement in CREATE[editor.connection.vendor]:
        editor.execute(statement, None)
    mend_sqlite_index(editor.connection)


def drop(apps, editor):
    for statement in DROP[editor.connection.vendor]:
        editor.execute(statement, None)


class Migration(migrations.Migration):
    dependencies = [("corpus", "0002_merges_and_studies")]
    operations = [migrations.RunPython(create, drop)]
