from decimal import Decimal

from django import template

from annotation.pico.campaigns.models import Campaign
from annotation.projects.models import Project

register = template.Library()


@register.filter
def money(amount: Decimal | float, campaign: Campaign) -> str:
    """An amount in the campaign's currency, with more than two decimals only where it has them."""
    digits = f"{amount:,.4f}"
    return campaign.get_currency_display() + digits[:-2] + digits[-2:].rstrip("0")


@register.filter
def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


@register.filter
def has_stopped_early(project: Project) -> bool:
    return project.campaigns.filter(stop_early=True, paid_answers__gt=0).exists()
