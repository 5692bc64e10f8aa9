"""From the instructions, through practice and the qualification test, to labelling."""

import random
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from annotation.pico.campaigns import built_in, gold
from annotation.pico.campaigns.models import Campaign, KnownAnswer, Stage, Task, Use, Worker
from annotation.projects.models import Element

CHECKS = [Use.TEST, Use.GOLD]
# The known answers that each round may ask.
USES: dict[str, list[Use]] = {Stage.PRACTICE: [Use.PRACTICE], Stage.TEST: CHECKS, Stage.SECOND_TEST: CHECKS}
FOLLOWS: dict[str, Stage] = {
    Stage.INSTRUCTIONS: Stage.PRACTICE,
    Stage.PRACTICE: Stage.TEST,
    Stage.TEST: Stage.LABELLING,
    Stage.SECOND_TEST: Stage.LABELLING,
}
# Prolific asks that a comprehension test allow two tries.
FOLLOWS_FAILING: dict[str, Stage] = {Stage.TEST: Stage.SECOND_TEST, Stage.SECOND_TEST: Stage.SCREENED_OUT}
MOST_PRACTICE = 10
# Pairs of a yes and a no for each element. One element alone needs more, to tell skill from luck.
TEST_PAIRS = 3
TEST_PAIRS_ALONE = 5
LEAST_GOLD_PAIRS = 2


class Supply(NamedTuple):
    """How many pairs of an element's known answers each worker meets."""

    own_test: int
    # Gold that makes up a paid campaign's test.
    borrowed: int
    gold: int

    @property
    def least_gold(self) -> int:
        """That a paid campaign needs."""
        return LEAST_GOLD_PAIRS + max(0, TEST_PAIRS - self.own_test)

    @property
    def suits_pay(self) -> bool:
        return self.borrowed + self.gold >= self.least_gold


def test_pairs(campaign: Campaign) -> int:
    return TEST_PAIRS if campaign.elements.count() > 1 else TEST_PAIRS_ALONE


def supply_of(campaign: Campaign, element: Element) -> Supply:
    wanted = test_pairs(campaign)
    own_test = min(wanted, gold.pairs_in(_own(element, Use.TEST)).get(element.id, 0))
    pairs = gold.pairs_in(_own(element, Use.GOLD)).get(element.id, 0)
    # Half of it at most, unless the test would then be too short.
    spare = min(max(pairs // 2, TEST_PAIRS - own_test), pairs - LEAST_GOLD_PAIRS)
    borrowed = max(0, min(wanted - own_test, spare)) if campaign.pay_per_answer else 0
    return Supply(own_test, borrowed, pairs - borrowed)


def draw(campaign: Campaign, stage: str) -> list[KnownAnswer]:
    """The sentences of a round, element by element."""
    elements = list(campaign.elements.all())
    if stage == Stage.PRACTICE:
        return [one for e in elements for one in e.known_answers.filter(use=Use.PRACTICE)[:MOST_PRACTICE]]
    return _shuffled([one for element in elements for one in _test(campaign, element)])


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
    return worker.tasks.filter(stage=worker.stage, known__use__in=USES[worker.stage])


def _advance(worker: Worker) -> None:
    following, asked = FOLLOWS[worker.stage], []
    if worker.stage in FOLLOWS_FAILING:
        accuracy = gold.score(_round(worker).values_list("known__is_yes", "reply")).accuracy
        worker.test_score = None if accuracy is None else round(100 * accuracy)
        if worker.test_score is not None and worker.test_score < worker.campaign.pass_mark:
            following = FOLLOWS_FAILING[worker.stage]
    if following == Stage.SECOND_TEST:  # The same sentences, so that it uses up no more gold.
        asked = _shuffled(list(KnownAnswer.objects.filter(tasks__in=_round(worker))))
    elif following in USES:
        asked = draw(worker.campaign, following)
    worker.stage = following
    worker.save(update_fields=["stage", "test_score"])
    Task.objects.bulk_create(
        Task(worker=worker, stage=following, element_id=known.element_id, known=known) for known in asked
    )


def _test(campaign: Campaign, element: Element) -> list[KnownAnswer]:
    """The project's own sentences come first. The built-in ones are public, and are no test where it pays."""
    supply = supply_of(campaign, element)
    drawn = _pairs(_own(element, Use.TEST), supply.own_test) + _pairs(
        _own(element, Use.GOLD), supply.borrowed
    )
    if drawn and campaign.pay_per_answer:
        return drawn
    public = element.known_answers.filter(use=Use.TEST, fingerprint__in=built_in.fingerprints())
    return drawn + _pairs(public, test_pairs(campaign) - supply.own_test)


def _own(element: Element, use: Use) -> QuerySet[KnownAnswer]:
    return element.known_answers.filter(use=use).exclude(fingerprint__in=built_in.fingerprints())


def _pairs(known: QuerySet[KnownAnswer], count: int) -> list[KnownAnswer]:
    yes, no = (known.filter(is_yes=is_yes).order_by("?")[:count] for is_yes in (True, False))
    return [one for pair in zip(yes, no, strict=False) for one in pair]


def _shuffled(known: list[KnownAnswer]) -> list[KnownAnswer]:
    return sorted(known, key=lambda one: (one.element_id, random.random()))
