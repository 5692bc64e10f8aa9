"""What merges and imports do to screening. `combine_verdicts_after_merge` says what becomes of a verdict.

Two records that have both been screened are merged only by a person, never by the search for duplicates.
"""

from annotation.documents.corpus.attachments import Attachments, Work
from annotation.documents.corpus.models import Import
from annotation.reviews.screening.models import Candidate, Embedding, Hold, Opinion
from annotation.reviews.screening.queue import mark_stale
from annotation.reviews.screening.standings import combine_verdicts_after_merge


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
    regroup=combine_verdicts_after_merge,
    import_finished=_import_finished,
)
