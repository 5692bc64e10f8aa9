"""Makes the questions that workers answer, and files the votes that an import brings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from django.db import connection
from django.db.models import Max, OuterRef, Subquery
from django.utils import timezone

from annotation.documents.corpus.attachments import StoredRecord
from annotation.documents.corpus.models import ImportNote
from annotation.pico.crowd.models import ANSWER_VALUES, Question, Vote, Voter
from annotation.projects.models import Element, Project
from annotation.projects.services import start_job
from reviewapp.jobs.models import JobKind, Queue

OPENING_QUESTIONS = JobKind("open-questions", Queue.LIGHT, cancellable=False)
ANSWERS = {value: answer for answer, value in ANSWER_VALUES.items()}
LEFT_OUT = "of its votes were left out: the sentences differ, or that worker voted otherwise before."


class GivenVote(NamedTuple):
    # The question's document, the sentence's start and end, and the element's key.
    place: tuple[int, int, int, str]
    worker: str
    answer: str
    # Where the record is a copy, the note that says so.
    note: ImportNote | None


def open_questions(project: Project, document_ids: Sequence[int]) -> None:
    """Adds those that are missing, in the order of asking: through an abstract once for each element."""
    if not document_ids:
        return
    places = ", ".join(["%s"] * len(document_ids))
    # In SQL, since an abstract has some thirty, and an object for each would be most of an import's time.
    with connection.cursor() as cursor:
        cursor.execute(
            f"""INSERT INTO crowd_question (project_id, element_id, sentence_id, slots_filled, ruling)
            SELECT element.project_id, element.id, sentence.id, 0, ''
            FROM corpus_sentence sentence CROSS JOIN projects_element element
            WHERE element.project_id = %s AND NOT element.is_deleted AND sentence.document_id IN ({places})
            ORDER BY sentence.document_id, element.id, sentence.id
            ON CONFLICT DO NOTHING""",
            [project.id, *document_ids],
        )


def count_asked(project: Project, **conditions: int) -> int:
    """Without merged copies' questions. Subtracting those spares a join of all the others."""
    of_copies = Question.objects.filter(
        sentence__document__in=project.documents.copies().order_by(), **conditions
    )
    return project.questions.filter(**conditions).count() - of_copies.count()


def given_votes(stored: Sequence[StoredRecord]) -> Iterator[GivenVote]:
    """The records' own votes, each for its first copy."""
    for item in stored:
        for sentence in () if item.in_other_split else item.record.sentences or ():
            for element, votes in sentence.votes.items():
                place = (item.first_copy.id, sentence.start, sentence.end, element)
                for worker, value in votes.items():
                    yield GivenVote(place, worker, ANSWERS[value], item.note)


def import_votes(project: Project, votes: Sequence[GivenVote], left_out: Counter[ImportNote]) -> int:
    """Returns how many were new. Those that cannot be stored are counted in `left_out`."""
    if not votes:
        return 0
    voters = _voters(project, {vote.worker for vote in votes})
    documents, starts, _, _ = map(set, zip(*(vote.place for vote in votes), strict=True))
    asked = Question.objects.filter(sentence__document__in=documents, sentence__start__in=starts)
    places = ("sentence__document_id", "sentence__start", "sentence__end", "element__key")
    questions, slots_filled = {}, {}
    for question, filled, *where in (
        asked.order_by("id").select_for_update(of=["self"]).values_list("id", "slots_filled", *places)
    ):
        questions[tuple(where)], slots_filled[question] = question, filled
    earlier = Vote.objects.filter(question__in=asked, voter__in=voters.values())
    answers = {(one, voter): said for one, voter, said in earlier.values_list("question", "voter", "answer")}

    new = []
    for place, worker, answer, note in votes:
        question, voter = questions.get(place), voters[worker]
        if question is None or answers.get((question, voter), answer) != answer:
            left_out.update([note] if note else [])
        elif (question, voter) not in answers:
            answers[question, voter] = answer
            slots_filled[question] += 1
            new.append((question, voter, answer, slots_filled[question]))
    if new:
        _insert_votes(new)
    return len(new)


def note_left_out(left_out: Counter[ImportNote]) -> None:
    for note, count in left_out.items():
        if LEFT_OUT not in note.cause:
            note.cause += f" {count} {LEFT_OUT}"
            note.save(update_fields=["cause"])


def _insert_votes(votes: Sequence[tuple[int | str, ...]]) -> None:
    """Takes question, voter, answer and slot. In SQL, which holds the lock for a fraction of the time."""
    rows = ", ".join(["(%s, %s, %s, %s)"] * len(votes))
    with connection.cursor() as cursor:
        cursor.execute(
            f"""INSERT INTO crowd_vote (question_id, voter_id, answer, slot, withheld, created_at)
            SELECT given.*, false, %s FROM (VALUES {rows}) AS given""",
            [connection.ops.adapt_datetimefield_value(timezone.now()), *chain.from_iterable(votes)],
        )
    last_slot = Vote.objects.filter(question=OuterRef("id")).values("question").annotate(last=Max("slot"))
    voted_on = Question.objects.filter(id__in={question for question, *_ in votes})
    voted_on.update(slots_filled=Subquery(last_slot.values("last")))


def _voters(project: Project, names: set[str]) -> dict[str, int]:
    """A name means the same worker in every file of a project."""
    named = project.voters.filter(imported_name__in=names).exclude(imported_name="")
    known = dict(named.values_list("imported_name", "id"))
    if not (unknown := names - known.keys()):
        return known
    Voter.objects.bulk_create(
        (Voter(project=project, imported_name=name) for name in sorted(unknown)), ignore_conflicts=True
    )
    return dict(named.values_list("imported_name", "id"))


def start_opening_questions(element: Element, **_: object) -> None:
    """Receives `element_added`: the abstracts that are there already need their questions on it."""
    if element.project.documents.exists():
        start_job(element.project, OPENING_QUESTIONS, f"Prepare questions on {element.name}")
