from typing import Any

from django import template
from django.urls import reverse

from annotation.reviews.screening.queue import conflicts_of, inbox_of

register = template.Library()


@register.inclusion_tag("reviews/screening/sections.html", takes_context=True)
def review_sections(context: template.Context) -> dict[str, Any]:
    """Links to the review's pages. The inbox and the conflicts show only while they hold something."""
    review, member, here = context["review"], context["member"], context["request"].path
    waiting = {"inbox": inbox_of(review, member.user).count(), "conflicts": conflicts_of(review).count()}
    labels = {
        "screen": "Screen",
        "inbox": "Inbox",
        "conflicts": "Conflicts",
        "review-records": "Records",
        "review-progress": "Progress",
        "full-text": "Full text",
        "prisma": "PRISMA",
        "review-files": "Files",
    } | ({"review-settings": "Settings"} if member.is_admin else {})
    links = {route: reverse(route, args=[member.project_id, review.id]) for route in labels}
    return {
        "sections": [
            (link, labels[route], waiting.get(route), here.startswith(link))
            for route, link in links.items()
            if waiting.get(route, 1) or here.startswith(link)
        ]
    }
