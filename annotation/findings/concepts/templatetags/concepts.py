"""For the reading page, whose own app lies below this one."""

from collections.abc import Mapping

from django import template

from annotation.findings.concepts.corrections import links_at
from annotation.findings.concepts.links import Link
from annotation.pico.review.spans import ReviewSpan
from annotation.pico.review.workspace import Workspace
from inference.concepts.participants import participants_in

register = template.Library()
register.filter("participants", participants_in)


@register.simple_tag
def links_by_span(workspace: Workspace) -> dict[str, Link]:
    return {link.span.key: link for link in links_at(workspace)}


@register.filter
def of_span(links: Mapping[str, Link], span: ReviewSpan) -> Link | None:
    return links.get(span.key)
