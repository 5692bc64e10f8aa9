"""An element's votes and rulings, abstract by abstract, as `inference` takes them."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from django.db.models import F, Q, QuerySet

from annotation.pico.crowd.models import RULED_ANSWERS, Answer, Question, Vote
from annotation.projects.models import Element
from inference.aggregation.crowd_model import Ballot, Checks

# By question, with every sentence in its order.
Abstract = dict[int, Ballot]
ABSTRACTS_PER_QUERY = 500


def answered_documents(element: Element) -> QuerySet[Any]:
    """The ids of those with a vote or a ruling."""
    answered = element.questions.filter(Q(slots_filled__gt=0) | ~Q(ruling=""))
    return answered.values_list("sentence__document", flat=True).distinct()


def answered_abstracts(element: Element) -> list[Abstract]:
    """Read a few at a time, since the database's rows take more memory than the ballots made from them."""
    documents = sorted(answered_documents(element))
    return [
        abstract
        for start in range(0, len(documents), ABSTRACTS_PER_QUERY)
        for abstract in abstracts_of(element, documents[start : start + ABSTRACTS_PER_QUERY])
    ]


def checks_of(element: Element) -> Checks:
    return element.gold_counts.values_list("voter", "is_yes", "said_yes", "count")


def abstracts_of(element: Element, document_ids: Collection[int] | QuerySet[Any]) -> list[Abstract]:
    # Adding 0 hides the element's index, by which SQLite would go through all of its questions.
    of_documents = Question.objects.filter(sentence__document__in=document_ids)
    questions = of_documents.alias(its_element=F("element_id") + 0).filter(its_element=element.id)
    counted = Vote.objects.filter(question__in=questions, slot__isnull=False).exclude(answer=Answer.UNSURE)
    votes: dict[int, list[tuple[int, bool]]] = defaultdict(list)
    for question, voter, answer in counted.order_by("id").values_list("question", "voter", "answer"):
        votes[question].append((voter, answer == Answer.YES))

    abstracts: dict[int, Abstract] = defaultdict(dict)
    in_order = questions.order_by("sentence__document_id", "sentence__start")
    for document, question, ruling in in_order.values_list("sentence__document", "id", "ruling"):
        abstracts[document][question] = Ballot(votes.get(question, ()), RULED_ANSWERS.get(ruling))
    return list(abstracts.values())
