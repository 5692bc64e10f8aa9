"""All that a worker's browser is told about a task. A gold sentence's card is like any other."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from annotation.pico.campaigns.models import KnownAnswer, Stage, Task
from annotation.pico.crowd import sql

CONTEXT_CHARS = 3000


class Place(NamedTuple):
    """A sentence in its abstract."""

    text: str
    start: int
    end: int


def cards_of(tasks: Sequence[Task]) -> list[dict[str, Any]]:
    if not tasks:
        return []
    known_ids = [task.known_id for task in tasks if task.known_id]
    known = {one.id: one for one in sql.instances(KnownAnswer, "WHERE id IN %(ids)s", ids=known_ids)}
    questions = [task.question_id for task in tasks] + [one.question_id for one in known.values()]
    places = _places(list(filter(None, questions)))
    # Where some gold has no abstract, no sentence shows one, or the gold would stand out.
    without_context = sql.rows(
        """SELECT DISTINCT element_id FROM campaigns_knownanswer
        WHERE element_id IN %(elements)s AND use = 'gold' AND question_id IS NULL""",
        elements=list({task.element_id for task in tasks}),
    )
    return [
        _card(task, known.get(task.known_id or 0), places, (task.element_id,) not in without_context)
        for task in tasks
    ]


def _places(question_ids: list[int]) -> dict[int | None, Place]:
    found = sql.rows(
        """SELECT question.id, text, start, "end" FROM crowd_question AS question
        JOIN corpus_sentence AS sentence ON sentence.id = sentence_id
        JOIN corpus_document AS document ON document.id = document_id
        WHERE question.id IN %(ids)s""",
        ids=question_ids,
    )
    return {question: Place(*place) for question, *place in found}


def _card(
    task: Task, known: KnownAnswer | None, places: dict[int | None, Place], with_context: bool
) -> dict[str, Any]:
    card: dict[str, Any] = {"id": task.id, "element": task.element_id, "revision": task.revision}
    if known:
        card["text"] = known.text
        if task.stage == Stage.PRACTICE:
            card["lesson"] = {"answer": "yes" if known.is_yes else "no", "explanation": known.explanation}
    if place := places.get((known or task).question_id):
        text, start, end = place
        card["text"] = text[start:end]
        if with_context:
            card["before"] = text[:start][-CONTEXT_CHARS:]
            card["after"] = text[end:][:CONTEXT_CHARS]
    return card
