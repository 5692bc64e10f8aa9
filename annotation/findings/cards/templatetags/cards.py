"""Shows the card on the reading page, whose own app can't import this one."""

from collections.abc import Mapping

from django import template

from annotation.findings.cards.cards import Card, CardEntry, card_of
from annotation.pico.review.spans import ReviewSpan
from annotation.pico.review.workspace import Workspace
from annotation.projects.models import Element

register = template.Library()


@register.simple_tag
def card_in(workspace: Workspace) -> Card:
    """It is drawn up afresh, so that it is right at once after an edit, and in a blind dual review too."""
    return card_of(workspace.member.project, workspace.document, workspace.spans)


@register.filter
def entries_for(card: Card, element: Element) -> list[CardEntry]:
    """With the rejected ones, each in the place of its first mention."""
    entries = [*card.entries.get(element, ()), *card.rejected.get(element, ())]
    return sorted(entries, key=lambda entry: entry.mentions[0].start)


@register.filter
def behind(votes: Mapping[str, object], span: ReviewSpan) -> object:
    return votes.get(span.key)
