"""Opinions stay on the copy where they were given, and a record's standing follows from all of them."""

from annotation.documents.corpus.attachments import Attachments, Regrouping, Work
from annotation.reviews.screening.models import Candidate, Embedding, Hold, Opinion
from annotation.reviews.screening.records import restate
from annotation.reviews.screening.relearning import mark_stale


def _regroup(change: Regrouping) -> None:
    for review in change.project.reviews.select_for_update(no_key=True):
        restate(review, change.groups)
        if change.hidden or change.returned:
            mark_stale(review)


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
)
