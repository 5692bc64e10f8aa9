import random
from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import Count, Q

from annotation.documents.corpus.models import primary_of
from annotation.pico.campaigns import gold, known_answers, moderation, ordering
from annotation.pico.campaigns.assessment import ASSESSMENT
from annotation.pico.campaigns.models import Campaign, CrowdFit, Item
from annotation.pico.campaigns.settling import settle, settle_answered
from annotation.pico.crowd.ballots import answered_abstracts, checks_of
from annotation.pico.crowd.models import Question
from annotation.pico.crowd.questions import open_questions
from annotation.projects.models import Element
from inference.aggregation.agreement import alpha
from inference.aggregation.crowd_model import fit
from reviewapp.jobs.running import Run, job_task

# Deals wait for each write.
ABSTRACTS_PER_WRITE = 50
LOTS = 2**31


@job_task(ASSESSMENT)
def assess(run: Run) -> None:
    campaign = Campaign.objects.get(assessment=run.job_id)
    order = ordering.waves_of(campaign)
    if campaign.ready:
        _reorder(run, campaign, order)
    else:
        _add_items(run, campaign, order)
        known_answers.find_in_later_imports(campaign.project)
    for voter in moderation.unaligned_voters(campaign):
        with run.writing():
            moderation.align_votes(voter)
    with run.writing():
        campaign.lock_items()
        settle_answered(campaign)
    figures = {element.key: _weigh(run, campaign, element) for element in campaign.elements.all()}
    with run.writing():
        campaign.lock()
        campaign.checkpoints.create(
            paid_answers=campaign.paid_answers, spent=campaign.spent, elements=figures
        )
        campaign.ready = True
        campaign.save(update_fields=["ready"])
        run.finish("Up to date")


def _add_items(run: Run, campaign: Campaign, priorities: dict[int, int]) -> None:
    run.say("Preparing the sentences")
    for documents in _in_batches(run, list(priorities)):
        with run.writing():
            campaign.project.lock()  # A merge settles only the items that it can see.
            open_questions(campaign.project, documents)  # A new element's own job may not have run yet.
            questions = Question.objects.filter(
                sentence__document__in=documents, element__in=campaign.elements.all()
            ).values_list("id", "element", "sentence__document", primary_of("sentence__document"))
            items = (
                Item(
                    campaign=campaign,
                    question_id=question,
                    element_id=element,
                    document_id=document,
                    priority=priorities[document],
                    tie_break=random.randrange(LOTS),
                    done=primary != document,
                )
                for question, element, document, primary in questions
            )
            Item.objects.bulk_create(items, ignore_conflicts=True)


def _reorder(run: Run, campaign: Campaign, priorities: dict[int, int]) -> None:
    before = campaign.items.values_list("document", "priority").distinct()
    moved = sorted(
        {document for document, priority in before if priority != priorities[document]},
        key=priorities.__getitem__,
    )
    for documents in _in_batches(run, moved):
        with run.writing():
            campaign.lock_items()
            for priority in {priorities[document] for document in documents}:
                its_own = [document for document in documents if priorities[document] == priority]
                campaign.items.filter(document__in=its_own).update(priority=priority)


def _weigh(run: Run, campaign: Campaign, element: Element) -> dict[str, Any]:
    """The model learns from all of the project's votes, and the figures are of the campaign's sentences."""
    run.say(f"Weighing the votes on {element.key}")
    with run.writing():
        gold.recount(element)
    abstracts = answered_abstracts(element)
    model = fit([list(abstract.values()) for abstract in abstracts], checks_of(element))
    with run.writing():
        CrowdFit.objects.update_or_create(element=element, defaults={"crowd_model": model.to_json()})

    items = campaign.items.filter(element=element)
    voted_on = items.filter(Q(question__slots_filled__gt=0) | ~Q(question__ruling=""))
    for documents in _in_batches(run, sorted(set(voted_on.values_list("document", flat=True)))):
        with run.writing():
            campaign.lock_items()
            settle(campaign, element, documents)
    own = set(voted_on.values_list("question", flat=True))
    ballots = (ballot for abstract in abstracts for question, ballot in abstract.items() if question in own)
    counts = items.aggregate(sentences=Count("id"), finished=Count("id", filter=Q(done=True)))
    return counts | {"alpha": alpha([said_yes for _, said_yes in ballot.votes] for ballot in ballots)}


def _in_batches(run: Run, documents: Sequence[int]) -> Iterator[Sequence[int]]:
    for start in range(0, len(documents), ABSTRACTS_PER_WRITE):
        run.advance(start, len(documents))
        yield documents[start : start + ABSTRACTS_PER_WRITE]
