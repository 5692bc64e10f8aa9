"""Asks the index that this app's migration made."""

import regex
from django.db import connection

from annotation.findings.search.ids import Ids, parsed
from annotation.findings.search.spellings import spellings

WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")


def documents_with(text: str) -> Ids:
    """Those of any project that have all of its words. The parts of "double-blind" must be neighbours.

    Only letters and digits reach the database, so nothing that was typed can act as an operator.
    """
    phrases = [spellings(" ".join(words)) for chunk in text.split() if (words := WORD.findall(chunk))]
    if not phrases:
        return parsed("")
    if connection.vendor == "sqlite":
        joined, rows = "group_concat(id)", "SELECT rowid AS id FROM search_text WHERE search_text MATCH %s"
        values = [" AND ".join('("' + '" OR "'.join(either) + '")' for either in phrases)]
    else:
        phrase = "phraseto_tsquery('search_english', search_plain(%s))"
        wanted = " && ".join(f"({' || '.join([phrase] * len(either))})" for either in phrases)
        values = [one for either in phrases for one in either]
        joined = "string_agg(id::text, ',')"
        rows = f"SELECT document_id AS id FROM search_text WHERE words @@ ({wanted})"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {joined} FROM ({rows}) matches", values)
        return parsed(cursor.fetchone()[0])
