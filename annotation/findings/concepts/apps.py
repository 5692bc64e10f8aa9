"""Has a project's spans linked again whenever a model's highlights are hidden."""

from django.apps import AppConfig


class ConceptsConfig(AppConfig):
    name = "annotation.findings.concepts"

    def ready(self) -> None:
        from annotation.findings.concepts.mentions import mark_all_stale
        from annotation.pico.review.highlighting import highlights_hidden

        highlights_hidden.connect(mark_all_stale)
