"""Has the linking job store the designs that an upgraded or restored project lacks."""

from django.apps import AppConfig


class CardsConfig(AppConfig):
    name = "annotation.findings.cards"

    def ready(self) -> None:
        from annotation.findings.cards.designs import store_lacking
        from annotation.findings.concepts.mentions import documents_linked

        documents_linked.connect(store_lacking)
