"""Sets up the accounts app, and the lookups that every app uses."""

from django.apps import AppConfig

from reviewapp import lookups


class AccountsConfig(AppConfig):
    name = "reviewapp.accounts"

    def ready(self) -> None:
        # For every app. This one lies below them all.
        lookups.register()
