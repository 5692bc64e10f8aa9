"""Made-up search results, and a check of all that must hold after any merge or undo."""

import csv
import io
from collections import Counter

from annotation.documents.corpus.models import ImportNote

TITLE = "Zinc lozenges against placebo for the common cold in healthy adults"
PAPER = {
    "title": TITLE,
    "abstract": "Adults took zinc. Colds were shorter.",
    "authors": "Okafor, Ada; Lind, Bo",
    "year": 2019,
    "journal": "Journal of Colds",
    "volume": 12,
    "pages": "101-109",
    "doi": "",
}
SURE_COPY = PAPER | {
    "title": TITLE.upper(),
    "abstract": "",
    "authors": "Okafor A; Lind B",
    "doi": "10.1000/zinc",
}
FULLER_COPY = PAPER | {"abstract": "Adults took zinc daily. Colds were shorter. Nobody was harmed."}
DOUBTFUL_COPY = PAPER | {"title": TITLE.replace("healthy", "working"), "abstract": "", "pages": "101"}
OTHER = PAPER | {"title": "Honey for night cough in children", "authors": "Sato, Ken", "pages": "7-15"}


def as_csv(records):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(PAPER))
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue().encode()


def counts(source):
    source.refresh_from_db()
    return source.read, source.added, source.duplicates, source.rejected


def groups_of(project):
    """Each document's primary."""
    return {document.id: document.merged_into_id or document.id for document in project.documents.all()}


def assert_in_order(project):
    primaries = groups_of(project)
    assert all(primaries[primary] == primary for primary in primaries.values())

    asked, answered = [], []
    merges = Counter()
    for pair in project.pairs.all():
        ends = frozenset(primaries[end] for end in pair.ends)
        if pair.state == "merged":
            (primary,) = ends
            merges[primary] += 1
        elif pair.state == "apart":
            assert len(ends) == 2
            answered.append(ends)
        elif not pair.moot:
            asked.append(ends)
    assert merges == Counter(primary for one, primary in primaries.items() if one != primary)
    doubted = {frozenset(map(primaries.get, pair.ends)) for pair in project.pairs.filter(state="doubtful")}
    assert Counter(asked) == Counter(ends for ends in doubted if len(ends) == 2 and ends not in answered)

    for source in project.imports.all():
        assert source.added == source.documents.listed().count()
        assert source.duplicates == source.notes.filter(kind="duplicate").count()
    notes = ImportNote.objects.filter(source__project=project, copy__isnull=False).select_related("original")
    assert {note.copy_id: note.original_id for note in notes} == {
        one: primary for one, primary in primaries.items() if one != primary
    }
    assert all(note.cause.startswith(f"The same as “{note.original.heading}”.") for note in notes)
    assert not project.documents.listed().filter(sentences__questions=None).exists()
