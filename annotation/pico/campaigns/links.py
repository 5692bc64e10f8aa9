"""The addresses that bring workers in, and take them back to Prolific."""

from urllib.parse import urlencode

from django.http import HttpRequest
from django.urls import reverse

from annotation.pico.campaigns.models import Campaign
from reviewapp.pages import link_to_share

PROLIFIC_PARAMETERS = "&".join(
    f"{name}={{{{%{name}%}}}}" for name in ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
)


def joining_link(request: HttpRequest, campaign: Campaign) -> str | None:
    if not campaign.link_secret:
        return None
    return link_to_share(request, reverse("join-campaign", args=[campaign.id, campaign.link_secret]))


def prolific_link(request: HttpRequest, campaign: Campaign) -> str | None:
    link = joining_link(request, campaign)
    return link and f"{link}?{PROLIFIC_PARAMETERS}"


def return_link(code: str) -> str:
    return f"https://app.prolific.com/submissions/complete?{urlencode({'cc': code})}"
