"""What importing, merging and undoing an import do to questions and votes.

An import brings questions, and perhaps votes, which go again if it is undone. In a merge, votes stay on
their own sentences, and a copy's are neither asked for nor trained on.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from operator import itemgetter

from django.db.models import F, QuerySet

from annotation.documents.corpus.attachments import Attachments, Precedence, StoredRecord, Work
from annotation.documents.corpus.models import Document, Import, ImportNote, add_to_counts
from annotation.documents.importing.storing import has_many_votes
from annotation.documents.importing.undoing import lock_for_removal
from annotation.pico.crowd.models import Lease, Question, Target, Vote
from annotation.pico.crowd.questions import given_votes, import_votes, note_left_out, open_questions
from reviewapp.jobs.pacing import in_writes
from reviewapp.jobs.running import Run

VOTED_ON = "question__sentence__document"
LABELLED = "someone has labelled its sentences"
IMPORTED = Vote.objects.exclude(voter__imported_name="")
FROM_LATER_FILES = IMPORTED.filter(created_at__gt=F(f"{VOTED_ON}__source__job__finished_at"))


def _batch_stored(source: Import, stored: Sequence[StoredRecord]) -> None:
    """Makes the new sentences' questions, and stores the votes that the file has on them."""
    open_questions(source.project, [item.first_copy.id for item in stored])
    if not any(has_many_votes(item.record) for item in stored):
        left_out: Counter[ImportNote] = Counter()
        source.votes += import_votes(source.project, list(given_votes(stored)), left_out)
        note_left_out(left_out)


def _store_in_parts(run: Run, source: Import, stored: StoredRecord) -> None:
    """Stores the votes of one record that has too many for its batch. Doing it twice adds nothing."""
    left_out: Counter[ImportNote] = Counter()
    for votes in in_writes(given_votes([stored])):
        with run.writing():
            source.votes += import_votes(source.project, votes, left_out)
            source.save(update_fields=["votes"])
    with run.writing():
        note_left_out(left_out)


def _undo_obstacle(source: Import) -> str:
    """A vote does not record its file, so those on another file's abstracts cannot be picked out."""
    is_whole = IMPORTED.filter(**{f"{VOTED_ON}__source": source}).count() == source.votes
    return "" if is_whole else "its votes joined abstracts that another file had brought"


def _block_work(document_ids: Collection[int]) -> None:
    """A vote locks its question, and not its document."""
    questions = Question.objects.filter(sentence__document__in=document_ids).order_by("id")
    list(questions.select_for_update(of=["self"]).values_list("id"))


def _remove_in_parts(run: Run, source: Import, document_id: int) -> None:
    voted_on = Question.objects.filter(sentence__document=document_id, slots_filled__gt=0)
    for batch in in_writes(voted_on.values_list("id", "slots_filled"), itemgetter(1)):
        with run.writing():
            lock_for_removal(source, [document_id])
            _remove_imported_votes(source, Question.objects.filter(id__in=[one for one, _ in batch]))


def _before_removal(source: Import, documents: QuerySet[Document]) -> None:
    _remove_imported_votes(source, Question.objects.filter(sentence__document__in=documents))


def _remove_imported_votes(source: Import, questions: QuerySet[Question]) -> None:
    votes, _ = IMPORTED.filter(question__in=questions).delete()
    add_to_counts(source.id, votes=-votes)
    questions.filter(slots_filled__gt=0).update(slots_filled=0)


ATTACHMENTS = Attachments(
    work=[
        Work(Vote.objects.filter(voter__imported_name=""), LABELLED, VOTED_ON, Precedence.VOTES),
        Work(IMPORTED, "", VOTED_ON, Precedence.VOTES),
        Work(FROM_LATER_FILES, "a later file has added votes to its abstracts", VOTED_ON, precedence=None),
        Work(Question.objects.exclude(ruling=""), LABELLED, "sentence__document"),
        Work(Target.objects.all(), "its votes are in a snapshot", VOTED_ON, precedence=None),
    ],
    derived=[Lease],
    bulky={Question: "sentence__document", Vote: VOTED_ON},
    regroup=lambda change: open_questions(change.project, sorted(change.returned)),
    batch_stored=_batch_stored,
    store_in_parts=_store_in_parts,
    undo_obstacle=_undo_obstacle,
    block_work=_block_work,
    remove_in_parts=_remove_in_parts,
    before_removal=_before_removal,
)
