from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.management import BaseCommand, CommandError

from annotation.management.archives import contributors
from annotation.management.archives.archive_zip import ArchiveReader
from annotation.management.archives.services import start_restoring
from reviewapp.accounts.models import User
from reviewapp.errors import Refusal


class Command(BaseCommand):
    help = "Starts to restore an archive that is too large to upload."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("archive", type=Path)
        parser.add_argument("username", help="the site's admin, who becomes the project's")
        parser.add_argument("--keep-members", action="store_true", help="let its members back in")
        parser.add_argument(
            "--match",
            action="append",
            default=[],
            metavar="NAME=ACCOUNT",
            help="give the work of a person in the archive to an account here; repeat it for each",
        )
        parser.add_argument(
            "--list-people", action="store_true", help="only show who would get each person's work"
        )

    def handle(
        self, archive: Path, username: str, keep_members: bool, match: list[str], list_people: bool, **_: Any
    ) -> None:
        if not (user := User.objects.filter(username=username, is_superuser=True, is_active=True).first()):
            raise CommandError(f"The site has no admin called {username}.")
        try:
            with archive.open("rb") as file:
                if list_people:
                    self._list_people(ArchiveReader(file), match)
                else:
                    start_restoring(user, File(file, archive.name), keep_members=keep_members, match=match)
                    self.stdout.write("The job has been sent. Follow it on the page “Restore a project”.")
        except (OSError, Refusal) as error:
            raise CommandError(f"{archive}: {error}") from error

    def _list_people(self, reader: ArchiveReader, match: list[str]) -> None:
        named = contributors.people_in(reader)
        users = contributors.users_for(named, contributors.read_matches(reader, match))
        for person, user in zip(named, users, strict=True):
            self.stdout.write(f"{person.username}\t{person.role or 'had left'}\t{user}")
