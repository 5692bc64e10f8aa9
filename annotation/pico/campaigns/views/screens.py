"""The pages that a worker sees, shared with the admin's preview."""

from collections.abc import Collection, Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotation.pico.campaigns.cards import cards_of
from annotation.pico.campaigns.dealing import Hand
from annotation.pico.campaigns.links import return_link
from annotation.pico.campaigns.models import Campaign, Stage, Task, Use
from annotation.pico.campaigns.similar import precedents_for
from annotation.projects.models import Element

STOPPED = (Stage.SCREENED_OUT, "paused", "excluded")
MOST_EXAMPLES = 8


def hand_as_json(stage: str, hand: Hand, has: Collection[int] = ()) -> dict[str, Any]:
    """Without the cards that the browser `has` already."""
    return {
        "stage": stage,
        "answered": hand.answered,
        "total": hand.total,
        "order": [task.id for task in hand.tasks],
        "cards": cards_of([task for task in hand.tasks if task.id not in has]),
    }


def consent(request: HttpRequest, campaign: Campaign, **context: Any) -> HttpResponse:
    return _render(request, "consent", campaign, **context)


def instructions(request: HttpRequest, campaign: Campaign, **context: Any) -> HttpResponse:
    return _render(request, "instructions", campaign, lessons=_lessons(campaign), **context)


def labelling(
    request: HttpRequest,
    campaign: Campaign,
    stage: str,
    hand: Hand,
    behind: Sequence[Task] = (),
    **context: Any,
) -> HttpResponse:
    first = hand_as_json(stage, hand) | {"behind": cards_of(behind)}
    context |= {"stage": stage, "hand": first, "lessons": _lessons(campaign)}
    return _render(request, "labelling", campaign, **context)


def ending(request: HttpRequest, campaign: Campaign, hand: Hand, **context: Any) -> HttpResponse:
    # Prolific allows screening out only at the start of a study.
    is_screened_out = hand.ending in STOPPED and not hand.answered
    code = campaign.screen_out_code if is_screened_out else campaign.completion_code
    context |= {
        "hand": hand,
        "code": code,
        "return_link": return_link(code),
    }
    return _render(request, "ending", campaign, **context)


def similar(request: HttpRequest, element: Element, sentence: str) -> HttpResponse:
    return render(
        request, "pico/campaigns/work/precedents.html", {"precedents": precedents_for(element, sentence)}
    )


def no_entry(request: HttpRequest, cause: str, status: int) -> HttpResponse:
    return render(request, "pico/campaigns/work/no_entry.html", {"cause": cause}, status=status)


def _lessons(campaign: Campaign) -> list[tuple[Element, Any]]:
    return [(e, e.known_answers.filter(use=Use.EXAMPLE)[:MOST_EXAMPLES]) for e in campaign.elements.all()]


def _render(request: HttpRequest, page: str, campaign: Campaign, **context: Any) -> HttpResponse:
    return render(request, f"pico/campaigns/work/{page}.html", {"campaign": campaign, **context})
