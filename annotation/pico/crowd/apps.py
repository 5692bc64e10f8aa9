"""Has each new element's questions made."""

from django.apps import AppConfig


class CrowdConfig(AppConfig):
    name = "annotation.pico.crowd"

    def ready(self) -> None:
        from annotation.pico.crowd.questions import start_opening_questions
        from annotation.projects.services import element_added

        element_added.connect(start_opening_questions)
