from django.apps import AppConfig


class ConceptsConfig(AppConfig):
    name = "annotation.findings.concepts"

    def ready(self) -> None:
        from annotation.findings.concepts.scheduling import outdate_all
        from annotation.pico.review.highlighting import highlights_hidden

        highlights_hidden.connect(outdate_all)
