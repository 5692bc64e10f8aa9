"""Changes a project's concepts into a vocabulary's, a batch at a time. One that stays keeps its id."""

from collections.abc import Collection, Sequence
from typing import Any

from annotation.findings.concepts.index import batches
from annotation.findings.concepts.models import Branch, Concept, Name
from annotation.formats.vocabularies.vocabulary_entries import Entry
from annotation.projects.models import Project
from inference.concepts.names import names_of


def store_entries(project: Project, entries: Sequence[Entry]) -> None:
    """Storing them again changes nothing."""
    known = {one.code: one for one in project.concepts.filter(code__in=[entry.code for entry in entries])}
    concepts = [
        Concept(project=project, code=entry.code, term=entry.term, synonyms=list(entry.synonyms))
        for entry in entries
    ]
    changed = []
    for concept in concepts:
        if old := known.get(concept.code):
            concept.id = old.id
            changed += [concept] * ((old.term, old.synonyms) != (concept.term, concept.synonyms))
    Concept.objects.bulk_update(changed, ["term", "synonyms"], 100)
    Concept.objects.bulk_create(concept for concept in concepts if concept.code not in known)

    pairs = [(concept.id, entry) for concept, entry in zip(concepts, entries, strict=True)]
    ids = [concept.id for concept in known.values()]
    branches = [(pk, number) for pk, entry in pairs for number in entry.tree_numbers]
    _replace(Branch, ids, ("concept_id", "number"), branches)
    names = [(pk, project.id, *name) for pk, e in pairs for name in names_of(e.code, e.term, e.synonyms)]
    _replace(Name, ids, ("concept_id", "project_id", "key", "spelling"), names)


def _replace(
    model: type[Branch | Name],
    concept_ids: Collection[int],
    columns: Sequence[str],
    rows: Sequence[tuple[Any, ...]],
) -> None:
    table: Any = model.objects
    stored = {row[1:]: row[0] for row in table.filter(concept__in=concept_ids).values_list("id", *columns)}
    for some in batches([stored[row] for row in stored.keys() - set(rows)]):
        table.filter(id__in=some).delete()
    table.bulk_create(
        (model(**dict(zip(columns, row, strict=True))) for row in rows if row not in stored), 1_000
    )


def obsolete_concepts(project: Project, entries: Sequence[Entry]) -> list[int]:
    codes = {entry.code for entry in entries}
    return [
        pk for pk, code in project.concepts.filter(code__gt="").values_list("id", "code") if code not in codes
    ]
