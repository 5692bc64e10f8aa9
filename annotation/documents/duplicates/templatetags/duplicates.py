"""A filter for the page of a record's sources."""

from typing import Any

from django import template

register = template.Library()


@register.filter
def as_text(fields: dict[str, Any]) -> list[tuple[str, str]]:
    """A record's original fields, with a repeated one on as many lines."""
    return [
        (name, "\n".join(map(str, value)) if isinstance(value, list) else str(value))
        for name, value in fields.items()
        if value
    ]
