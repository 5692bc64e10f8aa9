from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from reviewapp.accounts.services import accounts, recover, site_address


class Command(BaseCommand):
    help = "Unlocks and reactivates an account, signs it out, and prints a link that sets its password."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, username: str, **_: Any) -> None:
        if not (user := accounts().filter(username=username).first()):
            admins = ", ".join(accounts().filter(is_superuser=True).values_list("username", flat=True))
            raise CommandError(
                f"There is no account called {username}. The site's admins: {admins or 'none'}."
            )
        link = site_address() + recover(user)
        self.stdout.write(f"{user} can sign in. Their earlier sessions, API tokens and links have ended.")
        self.stdout.write(f"If the password is forgotten or stolen, open this within a day:\n{link}")
