"""Shows links and participants on the reading page, whose own app can't import this one."""

from collections.abc import Mapping

from django import template

from annotation.findings.concepts.corrections import links_in_workspace
from annotation.findings.concepts.span_links import SpanLink
from annotation.pico.review.spans import ReviewSpan
from annotation.pico.review.workspace import Workspace
from inference.concepts.participants import participants_in

register = template.Library()
register.filter("participants", participants_in)


@register.simple_tag
def links_by_span(workspace: Workspace) -> dict[str, SpanLink]:
    return {link.span.key: link for link in links_in_workspace(workspace)}


@register.filter
def of_span(links: Mapping[str, SpanLink], span: ReviewSpan) -> SpanLink | None:
    return links.get(span.key)
