"""The assessment of a campaign: the job that prepares or reorders its items, and refits its crowd model."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from annotation.documents.corpus.models import primary_of
from annotation.pico.campaigns import assessment, known_answers, moderation, quality
from annotation.pico.campaigns.dashboard import count_items
from annotation.pico.campaigns.locks import lock_campaign, lock_items
from annotation.pico.campaigns.models import Campaign, CrowdFit, Item
from annotation.pico.campaigns.vote_stopping import apply_stopping_rule, apply_to_answered
from annotation.pico.crowd.counting import answered_abstracts, gold_counts_of, is_answered
from annotation.pico.crowd.models import Question
from annotation.pico.crowd.questions import open_questions
from annotation.projects.models import Element
from inference.aggregation.agreement import alpha
from inference.aggregation.crowd_model import fit
from reviewapp.jobs.pacing import rows_per_write
from reviewapp.jobs.running import Run, job_task

# Assignments wait for each write.
ABSTRACTS_PER_WRITE = 50
TIE_BREAKS = 2**31


@job_task(assessment.ASSESSMENT)
def assess(run: Run) -> None:
    campaign = Campaign.objects.get(assessment=run.job_id)
    priorities = assessment.priorities_of(campaign)
    if campaign.ready:
        _reorder(run, campaign, priorities)
    else:
        _add_items(run, campaign, priorities)
        known_answers.find_in_later_imports(campaign.project)
    for voter in moderation.voters_to_withhold(campaign):
        with run.writing():
            moderation.update_withheld_votes(voter)
    with _writing_items(run, campaign):
        apply_to_answered(campaign)
    figures = {element.key: _refit(run, campaign, element) for element in campaign.elements.all()}
    with run.writing():
        lock_campaign(campaign)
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
            campaign.project.lock()  # A merge updates only the items that it can see.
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
                    tie_break=random.randrange(TIE_BREAKS),
                    done=primary != document,
                )
                for question, element, document, primary in questions
            )
            Item.objects.bulk_create(items, ignore_conflicts=True)


def _reorder(run: Run, campaign: Campaign, priorities: dict[int, int]) -> None:
    before = campaign.items.values_list("document", "priority").distinct()
    moved = {document for document, priority in before if priority != priorities[document]}
    for documents in _in_batches(run, sorted(moved, key=priorities.__getitem__)):
        with _writing_items(run, campaign):
            for priority in {priorities[document] for document in documents}:
                its_own = [document for document in documents if priorities[document] == priority]
                campaign.items.filter(document__in=its_own).update(priority=priority)


def _refit(run: Run, campaign: Campaign, element: Element) -> dict[str, Any]:
    """Fits the crowd model to all of the project's votes on an element, and applies the stopping rule.

    Returns the checkpoint's figures, which are of the campaign's own sentences.
    """
    run.say(f"Weighing the votes on {element.key}")
    with run.writing():
        quality.recount_gold(element)
    abstracts = answered_abstracts(element)
    model = fit([list(abstract.values()) for abstract in abstracts], gold_counts_of(element))
    with run.writing():
        CrowdFit.objects.update_or_create(element=element, defaults={"crowd_model": model.to_json()})

    items = campaign.items.filter(element=element)
    voted_on = items.filter(is_answered("question__"))
    for documents in _in_batches(run, sorted(set(voted_on.values_list("document", flat=True)))):
        with _writing_items(run, campaign):
            apply_stopping_rule(campaign, element, documents)
    own = set(voted_on.values_list("question", flat=True))
    sentences = (one for abstract in abstracts for question, one in abstract.items() if question in own)
    return count_items(items) | {"alpha": alpha([said_yes for _, said_yes in one.votes] for one in sentences)}


def _in_batches(run: Run, documents: Sequence[int]) -> Iterator[list[int]]:
    return run.batches(documents, rows=lambda _: rows_per_write() // ABSTRACTS_PER_WRITE)


@contextmanager
def _writing_items(run: Run, campaign: Campaign) -> Iterator[None]:
    """A transaction with the items' lock, and with the stopping rule's settings as they are now."""
    with run.writing():
        lock_items(campaign)
        campaign.refresh_from_db(fields=["votes_per_sentence", "stop_early"])
        yield
