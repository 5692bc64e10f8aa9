"""Makes the questions that workers answer, and files the votes that an import brings."""

from collections.abc import Iterator, Sequence

from django.db import connection
from django.db.models import Max, OuterRef, Subquery
from django.db.models.functions import Coalesce

from annotation.corpus.storing import Stored
from annotation.crowd.models import ANSWER_VALUES, Question, Vote, Voter
from annotation.projects.models import Project

ANSWERS = {value: answer for answer, value in ANSWER_VALUES.items()}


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
            WHERE element.project_id = %s AND sentence.document_id IN ({places})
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


def import_votes(project: Project, stored: Sequence[Stored]) -> int:
    """Adds the records' own votes, each to its first copy. Returns how many were new."""
    given = [(item, list(_given_votes(item))) for item in stored if not item.in_other_split]
    if not (workers := {worker for _, votes in given for _, worker, _ in votes}):
        return 0
    voters = _voters(project, workers)
    asked = Question.objects.filter(sentence__document__in=[item.first_copy for item in stored])
    places = ("sentence__document_id", "sentence__start", "sentence__end", "element__key")
    questions, slots_filled = {}, {}
    for question, filled, *where in (
        asked.order_by("id").select_for_update(of=["self"]).values_list("id", "slots_filled", *places)
    ):
        questions[tuple(where)], slots_filled[question] = question, filled
    earlier = Vote.objects.filter(question__in=asked).values_list("question_id", "voter_id", "answer")
    answers = {(question, voter): answer for question, voter, answer in earlier}

    new = []
    for item, votes in given:
        left_out = 0
        for place, worker, answer in votes:
            question, voter = questions.get(place), voters[worker]
            if question is None or answers.get((question, voter), answer) != answer:
                left_out += 1
            elif (question, voter) not in answers:
                answers[question, voter] = answer
                slots_filled[question] += 1
                new.append(
                    Vote(question_id=question, voter_id=voter, answer=answer, slot=slots_filled[question])
                )
        if left_out and item.note:
            item.note.cause += (
                f" {left_out} of its votes were left out: the sentences differ, "
                "or that worker voted otherwise before."
            )
            item.note.save()

    Vote.objects.bulk_create(new)
    last_slot = Vote.objects.filter(question=OuterRef("id")).values("question").annotate(last=Max("slot"))
    asked.update(slots_filled=Coalesce(Subquery(last_slot.values("last")), 0))
    return len(new)


def _given_votes(item: Stored) -> Iterator[tuple[tuple[object, ...], str, str]]:
    for sentence in item.record.sentences or ():
        for element, votes in sentence.votes.items():
            for worker, value in votes.items():
                yield (item.first_copy.id, sentence.start, sentence.end, element), worker, ANSWERS[value]


def _voters(project: Project, names: set[str]) -> dict[str, int]:
    """A name means the same worker in every file of a project."""
    Voter.objects.bulk_create(
        (Voter(project=project, imported_name=name) for name in sorted(names)), ignore_conflicts=True
    )
    return dict(project.voters.filter(imported_name__in=names).values_list("imported_name", "id"))
