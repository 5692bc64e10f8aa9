"""Shows the card on the reading page, whose own app can't import this one."""

import re
from collections.abc import Mapping

from django import template

from annotation.findings.cards.cards import Card, CardEntry, card_of
from annotation.findings.concepts.span_links import SpanLink
from annotation.pico.review.spans import ReviewSpan
from annotation.pico.review.workspace import Workspace
from annotation.projects.models import Element

NEAR = 40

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


@register.filter
def context_of(link: SpanLink) -> str:
    """A mention with a few words to each side, which tell it from its repeats."""
    text, start, end = link.document.text, link.span.start, link.span.end
    before = re.search(r"(?:\S+ *){0,3}\Z", text[max(0, start - NEAR) : start].rpartition("\n")[2])
    after = re.match(r"(?: *\S+){0,3}", text[end : end + NEAR])
    return f"…{before[0]}{link.span.text}{after[0]}…" if before and after else ""
