from django.apps import AppConfig


class ReviewConfig(AppConfig):
    name = "annotation.pico.review"

    def ready(self) -> None:
        from annotation.pico.review.highlighting import highlight_again, highlight_new_element
        from annotation.projects.services import element_added, span_settings_changed

        span_settings_changed.connect(highlight_again)
        element_added.connect(highlight_new_element)
