from django.apps import AppConfig

from reviewapp import lookups


class AccountsConfig(AppConfig):
    name = "reviewapp.accounts"

    def ready(self) -> None:
        lookups.register()  # For every app. This one lies below them all.
