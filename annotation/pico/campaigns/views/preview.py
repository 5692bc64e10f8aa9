"""A campaign as a worker will see it. Nothing is stored, leased or paid."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from annotation.pico.campaigns import lessons
from annotation.pico.campaigns.dealing import HAND_SIZE, Hand
from annotation.pico.campaigns.models import Campaign, Stage, Task, to_the_penny
from annotation.pico.campaigns.views import screens
from annotation.pico.campaigns.views.campaigns import campaign_view

STEPS = (
    "consent",
    Stage.INSTRUCTIONS.value,
    Stage.PRACTICE.value,
    Stage.TEST.value,
    Stage.LABELLING.value,
    "end",
)


@campaign_view
def preview(request: HttpRequest, campaign: Campaign, step: str) -> HttpResponse:
    if step not in STEPS:
        raise Http404
    following = (*STEPS, "end")[STEPS.index(step) + 1]
    next_page = reverse("preview", args=[campaign.project_id, campaign.id, following])
    context = {"preview": {"steps": STEPS, "step": step, "next": next_page}}
    if request.method == "POST":
        return redirect(next_page)
    if step == "consent":
        return screens.consent(request, campaign, **context)
    if step == Stage.INSTRUCTIONS:
        return screens.instructions(request, campaign, **context)
    if step == "end":
        hand, earned = Hand(campaign.cap, campaign.cap, ending="cap"), campaign.cap * campaign.pay_per_answer
        return screens.ending(request, campaign, hand, earned=to_the_penny(earned), **context)
    if not (tasks := _tasks(campaign, step)):
        return redirect(next_page)
    return screens.labelling(request, campaign, step, Hand(0, len(tasks), tasks), (), **context)


@campaign_view
def similar(request: HttpRequest, campaign: Campaign, task_id: int) -> HttpResponse:
    question = get_object_or_404(campaign.project.questions, id=task_id)
    return screens.similar(request, question.element, question.sentence.text)


def _tasks(campaign: Campaign, stage: str) -> list[Task]:
    """Unsaved, each with the id of what it asks."""
    if stage in lessons.USES:
        return [
            Task(id=k.id, stage=stage, element_id=k.element_id, known=k)
            for k in lessons.draw(campaign, stage)
        ]
    elements = campaign.elements.all()
    first = (
        campaign.items.filter(element=e, done=False).order_by("priority", "vote_round", "tie_break")
        for e in elements
    )
    return [
        Task(id=item.question_id, stage=stage, element_id=item.element_id, question_id=item.question_id)
        for items in first
        for item in items[: HAND_SIZE // len(elements)]
    ]
