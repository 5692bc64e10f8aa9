"""What a merge does to a verdict, and what an import does to screening.

A merge moves and deletes no verdict. Each stays on the copy where it was given, and the record's standing is
worked out again from those on all of its copies. So one person's include on one copy and another's exclude on
the other become a conflict. An unmerge gives each copy its own verdicts back. `ScreenedRecord` has the rules.

Two records that have both been screened are merged only by a person, never by the search for duplicates.
"""

from annotation.documents.corpus.attachments import Attachments, Regrouping, Work
from annotation.documents.corpus.models import Import
from annotation.reviews.screening.models import Candidate, Embedding, Hold, Opinion
from annotation.reviews.screening.queue import mark_stale
from annotation.reviews.screening.standings import update_standings


def _regroup(change: Regrouping) -> None:
    """Works out each regrouped record's standing again, in every review."""
    for review in change.project.reviews.select_for_update(no_key=True):
        update_standings(review, change.groups)
        if change.hidden or change.returned:
            mark_stale(review)


def _import_finished(source: Import) -> None:
    """The new records need a place in each review's ranking."""
    mark_stale(*source.project.reviews.all())


ATTACHMENTS = Attachments(
    work=[
        Work(
            Opinion.objects.all(),
            "someone has screened its records",
            "candidate__document",
            needs_a_person=True,
        )
    ],
    derived=[Candidate, Embedding, Hold, Opinion.also_on.through],
    regroup=_regroup,
    import_finished=_import_finished,
)
