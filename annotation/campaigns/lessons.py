"""From the instructions, through practice and the qualification test, to labelling."""

import random
from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet

from annotation.campaigns import gold
from annotation.campaigns.models import Campaign, KnownAnswer, Stage, Task, Use, Worker
from annotation.projects.models import Element

USES: dict[str, Use] = {Stage.PRACTICE: Use.PRACTICE, Stage.TEST: Use.TEST}
FOLLOWS: dict[str, Stage] = {
    Stage.INSTRUCTIONS: Stage.PRACTICE,
    Stage.PRACTICE: Stage.TEST,
    Stage.TEST: Stage.LABELLING,
}
MOST_PRACTICE = 10
# Pairs of a yes and a no for each element. One element alone needs more, to tell skill from luck.
TEST_PAIRS = 3
TEST_PAIRS_ALONE = 5


def draw(campaign: Campaign, stage: str) -> list[KnownAnswer]:
    """The sentences of a round, element by element."""
    elements = list(campaign.elements.all())
    if stage == Stage.PRACTICE:
        return [one for e in elements for one in e.known_answers.filter(use=Use.PRACTICE)[:MOST_PRACTICE]]
    pairs = TEST_PAIRS if len(elements) > 1 else TEST_PAIRS_ALONE
    return [one for element in elements for one in _balanced_test(element, pairs)]


@transaction.atomic
def begin(worker: Worker) -> None:
    worker.lock_work()
    if worker.stage == Stage.INSTRUCTIONS:
        _advance(worker)


def unanswered(worker: Worker) -> list[Task]:
    """What is left of the worker's round. When nothing is, they move on to the next."""
    while worker.stage in USES:
        if tasks := list(_round(worker).filter(reply="")):
            return tasks
        with transaction.atomic():
            worker.lock_work()
            if worker.stage in USES and not _round(worker).filter(reply="").exists():
                _advance(worker)
    return []


def _round(worker: Worker) -> QuerySet[Task]:
    """Without any that the admin has since put to another use: practice comes with its answer."""
    return worker.tasks.filter(stage=worker.stage, known__use=USES[worker.stage])


def _advance(worker: Worker) -> None:
    if worker.stage == Stage.TEST:
        accuracy = gold.score(_round(worker).values_list("known__is_yes", "reply")).accuracy
        worker.test_score = None if accuracy is None else round(100 * accuracy)
    failed = worker.test_score is not None and worker.test_score < worker.campaign.pass_mark
    worker.stage = Stage.SCREENED_OUT if failed else FOLLOWS[worker.stage]
    worker.save(update_fields=["stage", "test_score"])
    if worker.stage in USES:
        Task.objects.bulk_create(
            Task(worker=worker, stage=worker.stage, element_id=known.element_id, known=known)
            for known in draw(worker.campaign, worker.stage)
        )


def _balanced_test(element: Element, pairs: int) -> Sequence[KnownAnswer]:
    shuffled = element.known_answers.filter(use=Use.TEST).order_by("?")
    yes, no = shuffled.filter(is_yes=True)[:pairs], shuffled.filter(is_yes=False)[:pairs]
    drawn = [one for pair in zip(yes, no, strict=False) for one in pair]
    return random.sample(drawn, len(drawn))
