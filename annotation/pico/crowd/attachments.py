"""Votes stay on their own sentences. A merged copy's are neither asked for nor trained on."""

from django.db.models import F, QuerySet

from annotation.documents.corpus.attachments import Attachments, Claim, Regrouping, Work
from annotation.documents.corpus.models import Document, Import
from annotation.pico.crowd.models import Lease, Question, Target, Vote
from annotation.pico.crowd.questions import open_questions

VOTED_ON = "question__sentence__document"
LABELLED = "someone has labelled its sentences"
IMPORTED = Vote.objects.exclude(voter__imported_name="")


def _regroup(change: Regrouping) -> None:
    open_questions(change.project, sorted(change.returned))


def _obstacle(source: Import) -> str:
    """A vote does not record its file, so those on another file's abstracts cannot be picked out."""
    is_whole = IMPORTED.filter(**{f"{VOTED_ON}__source": source}).count() == source.votes
    return "" if is_whole else "its votes joined abstracts that another file had brought"


def _remove(source: Import, documents: QuerySet[Document]) -> None:
    remove_imported_votes(source, Question.objects.filter(sentence__document__in=documents))


def remove_imported_votes(source: Import, questions: QuerySet[Question]) -> None:
    votes, _ = IMPORTED.filter(question__in=questions).delete()
    Import.objects.filter(id=source.id).update(votes=F("votes") - votes)
    questions.filter(slots_filled__gt=0).update(slots_filled=0)


ATTACHMENTS = Attachments(
    work=[
        Work(Vote.objects.filter(voter__imported_name=""), LABELLED, VOTED_ON, Claim.VOTES),
        Work(IMPORTED, "", VOTED_ON, Claim.VOTES),
        Work(
            IMPORTED.filter(created_at__gt=F(f"{VOTED_ON}__source__job__finished_at")),
            "a later file has added votes to its abstracts",
            VOTED_ON,
            claim=None,
        ),
        Work(Question.objects.exclude(ruling=""), LABELLED, "sentence__document"),
        Work(Target.objects.all(), "its votes are in a snapshot", VOTED_ON, claim=None),
    ],
    derived=[Lease],
    regroup=_regroup,
    obstacle=_obstacle,
    remove=_remove,
)
