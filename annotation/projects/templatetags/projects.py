"""Tags that every page has: the project's tabs, and a model's name."""

from django import template
from django.urls import reverse
from django.utils.html import format_html

register = template.Library()


@register.simple_tag(takes_context=True)
def tab(context: template.Context, route: str, label: str, *siblings: str) -> str:
    """A link to one section of the project, marked as current on every page below it or its `siblings`."""
    here = context["request"].path
    target, *others = (reverse(one, args=[context["project"].id]) for one in (route, *siblings))
    is_current = here == target if route == "overview" else here.startswith((target, *others))
    return format_html(
        '<a href="{}" aria-current="{}">{}</a>', target, "page" if is_current else "false", label
    )


@register.filter
def model_name(number: int | None) -> str:
    if number is None:
        return "No model"
    return f"Model {number}" if number else "Starter"
