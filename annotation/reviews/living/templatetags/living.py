from typing import Any

from django import template

register = template.Library()


@register.inclusion_tag("reviews/living/failing.html", takes_context=True)
def failing_searches(context: template.Context) -> dict[str, Any]:
    """For screeners, to whom an empty inbox would say that nothing new has been published."""
    member = context["member"]
    failing = [
        {"search": search, "since": runs[-1].job.created_at, "why": runs[0].error}
        for search in member.project.saved_searches.filter(failures__gt=0)
        if (runs := search.failed_runs())
    ]
    return {"member": member, "failing": failing}
