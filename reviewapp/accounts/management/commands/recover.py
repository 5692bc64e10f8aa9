from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from reviewapp.accounts import lockout, recovery, site


class Command(BaseCommand):
    help = "Unlocks and reactivates an account, and prints a one-time link that sets its password."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, username: str, **_: Any) -> None:
        if not (user := site.accounts().filter(username=username).first()):
            admins = ", ".join(site.accounts().filter(is_superuser=True).values_list("username", flat=True))
            raise CommandError(
                f"There is no account called {username}. The site's admins: {admins or 'none'}."
            )
        lockout.unlock(user)
        site.reactivate(user)
        user.refresh_from_db()
        self.stdout.write(f"{user} can sign in. If the password is forgotten, open this within a day:")
        self.stdout.write((settings.PUBLIC_URL or "http://127.0.0.1:8000") + recovery.reset_path(user))
