"""Has campaigns ask a question again when a member takes back their vote on it."""

from django.apps import AppConfig


class CampaignsConfig(AppConfig):
    name = "annotation.pico.campaigns"

    def ready(self) -> None:
        from annotation.pico.campaigns.moderation import reopen
        from annotation.pico.crowd.voting import vote_undone

        vote_undone.connect(reopen)
