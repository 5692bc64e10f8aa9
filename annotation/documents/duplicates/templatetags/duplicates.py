from typing import Any

from django import template

from annotation.documents.duplicates.undoing import job_undoing, obstacle_to_undoing

register = template.Library()
# For the import's report, whose own app lies below this one.
register.simple_tag(job_undoing)
register.simple_tag(obstacle_to_undoing)


@register.filter
def as_text(fields: dict[str, Any]) -> list[tuple[str, str]]:
    """A record's original fields, with a repeated one on as many lines."""
    return [
        (name, "\n".join(map(str, value)) if isinstance(value, list) else str(value))
        for name, value in fields.items()
        if value
    ]
