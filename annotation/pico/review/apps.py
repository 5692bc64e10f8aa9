from django.apps import AppConfig


class ReviewConfig(AppConfig):
    name = "annotation.pico.review"

    def ready(self) -> None:
        from annotation.pico.review.highlighting import highlight_again
        from annotation.projects.services import span_settings_changed

        span_settings_changed.connect(highlight_again)
