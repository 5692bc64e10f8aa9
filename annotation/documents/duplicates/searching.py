"""Looks for duplicates of one import's records, or among all of a project's."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from django.db import transaction
from django.db.models import QuerySet

from annotation.commands.citation_details import citation_of
from annotation.documents.corpus.models import Document, Import, primary_of
from annotation.documents.duplicates.merging import Groups, store_groups, store_matches
from annotation.documents.duplicates.models import Pair, Reason, Signature
from annotation.projects.models import Project
from annotation.projects.services import active_job, start_job
from inference.duplicates.grouping import Link, block_hashes, find_matches
from inference.duplicates.profiles import Profile, profile_of
from reviewapp.jobs.models import Job, JobKind, Queue
from reviewapp.jobs.pacing import Item
from reviewapp.jobs.running import Run

SEARCH = JobKind("find-duplicates", Queue.LIGHT)
# A migration starts this job, since it cannot call the apps' own code itself.
REGROUP = JobKind("regroup", Queue.LIGHT, cancellable=False)
DOCUMENTS_PER_QUERY = 1000
# Each record that is regrouped has its work counted in every app, and several tables rewritten.
ROWS_PER_REGROUPING = 40
ROWS_PER_SIGNATURE = 4


@transaction.atomic
def start_search(project: Project) -> Job:
    """The job that searches the whole project, started now unless it is under way."""
    project.lock()
    return active_job(project, SEARCH) or start_job(project, SEARCH, "Look for duplicates")


def last_search(project: Project) -> Job | None:
    return project.jobs.filter(task=SEARCH.task).first()


def search(run: Run, project: Project, source: Import | None = None) -> None:
    """Finds and stores the duplicates of one import's documents, or else of all of the project's.

    Doing it twice changes nothing more, so an interrupted job starts it again.
    """
    run.say("Looking for duplicates")
    if source and source.votes:
        # An exact copy's votes go to its first copy, and may make that the primary.
        exact = Pair.objects.filter(second__source=source, reason=Reason.EXACT)
        regroup(run, project, exact.filter(first__merged_into__isnull=False).values_list("first", flat=True))
    new = _profiles(run, _ids((source or project).documents.all()))
    hashes = {document: block_hashes(profile) for document, profile in new.items()}
    _store_signatures(run, hashes)
    near = _sharing_a_block(run, project, hashes) if source else []
    # Whole groups, since a record may conflict with any copy in one.
    primaries = _primaries(run, [*new, *near])
    profiles = new | _profiles(run, sorted(primaries.keys() - new.keys()))
    together = [(one, other) for one, other in primaries.items() if one in profiles and other in profiles]

    def track(pairs: Collection[Link]) -> Iterator[Link]:
        return (pair for batch in _in_queries(run, list(pairs)) for pair in batch)

    found = find_matches(profiles, new, together, track)
    groups = [*found.sure, *([match] for match in found.doubtful)]
    unmerged = ([m for m in group if primaries.get(m.one) != primaries.get(m.other)] for group in groups)
    # A group is never cut, or a large one would be read again for each piece.
    for batch in run.batches(list(filter(None, unmerged)), lambda group: ROWS_PER_REGROUPING * len(group)):
        with run.writing():
            store_matches(project, [match for group in batch for match in group])


def regroup(run: Run, project: Project, document_ids: Iterable[int]) -> None:
    """Chooses these records' primaries again, and has each app bring its rows into step."""
    for batch in run.batches(sorted(set(document_ids)), lambda _: ROWS_PER_REGROUPING):
        with run.writing():
            store_groups(Groups(project, batch))


def _ids(documents: QuerySet[Document]) -> list[int]:
    return list(documents.values_list("id", flat=True))


def _profiles(run: Run, ids: Sequence[int]) -> dict[int, Profile]:
    return {
        document.id: profile_of(citation_of(document.record))
        for batch in _in_queries(run, ids)
        for document in Document.objects.filter(id__in=batch)
    }


def _store_signatures(run: Run, hashes: dict[int, list[int]]) -> None:
    for batch in run.batches(hashes, lambda _: ROWS_PER_SIGNATURE):
        with run.writing():
            still_there = Document.objects.filter(id__in=batch).select_for_update(no_key=True)
            Signature.objects.bulk_create(
                (Signature(document_id=one, hashes=hashes[one]) for one in _ids(still_there)),
                update_conflicts=True,
                unique_fields=["document"],
                update_fields=["hashes"],
            )


def _sharing_a_block(run: Run, project: Project, hashes: dict[int, list[int]]) -> list[int]:
    """The project's other documents that are worth comparing with those that have these hashes."""
    unsigned = _profiles(run, _ids(project.documents.filter(signature=None)))
    _store_signatures(run, {document: block_hashes(profile) for document, profile in unsigned.items()})
    wanted = {one for own in hashes.values() for one in own}
    signatures = Signature.objects.filter(document__project=project).values_list("document", "hashes")
    return [one for one, own in signatures.iterator() if one not in hashes and not wanted.isdisjoint(own)]


def _primaries(run: Run, ids: Sequence[int]) -> dict[int, int]:
    """The primary of each of these documents, and of all that are merged with them."""
    primaries: dict[int, int] = {}
    for batch in _in_queries(run, ids):
        primaries.update(Document.objects.filter(id__in=batch).values_list("id", primary_of()))
    for batch in _in_queries(run, sorted(set(primaries.values()))):
        primaries.update(Document.objects.filter(id__in=batch).with_copies().values_list("id", primary_of()))
    return primaries


def _in_queries(run: Run, rows: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """As many rows at a time as one query should read, with the job's progress."""
    for start in range(0, len(rows), DOCUMENTS_PER_QUERY):
        run.advance(start, len(rows))
        yield rows[start : start + DOCUMENTS_PER_QUERY]
