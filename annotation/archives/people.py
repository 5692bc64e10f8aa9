"""Who did what. Only names travel, and a name opens nothing.

Someone with no account here gets a stand-in: a user who cannot sign in, under a name that nobody can
sign up with.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import count
from typing import NamedTuple

from django.contrib.auth.hashers import make_password
from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from annotation.archives.models import Contributor
from annotation.archives.tables import TABLES
from annotation.corpus.models import primary_of
from annotation.projects.models import Membership, Project
from annotation.screening.models import Opinion, Stage
from reviewapp.accounts.models import User
from reviewapp.errors import Refusal

STAND_IN = re.compile(r" \(archived( \d+)?\)\Z")
# Leaves room for that ending.
NAME_CHARS = 130


class Person(NamedTuple):
    id: int
    username: str
    date_joined: datetime
    role: str


def people_of(project: Project) -> list[Person]:
    """Its members, and everyone whom a row of it names."""
    roles = dict(
        [*project.contributors.values_list("user", "role"), *project.memberships.values_list("user", "role")]
    )
    ids = set(roles)
    for table in TABLES:
        for column in table.links_to(User):
            ids.update(table.rows_of(project).order_by().values_list(column, flat=True).distinct())
    users = User.objects.filter(id__in=ids).order_by("id")
    return [Person(user.id, user.username, user.date_joined, roles.get(user.id, "")) for user in users]


def is_stand_in(user: User) -> bool:
    return not user.is_active and bool(STAND_IN.search(user.username))


def users_for(people: list[Person]) -> list[User]:
    """The account of each one's name, or else a stand-in that is yet to be saved."""
    here = list(User.objects.all())
    taken = {user.username for user in here}
    accounts = {user.username: user for user in here if not is_stand_in(user)}
    numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(1))

    def stand_in(person: Person) -> User:
        name = STAND_IN.sub("", person.username)[:NAME_CHARS]
        names = (f"{name} (archived{f' {number}' if number > 1 else ''})" for number in numbers[name])
        free = next(name for name in names if name not in taken)
        return User(
            username=free, date_joined=person.date_joined, is_active=False, password=make_password(None)
        )

    return [accounts.pop(one.username) if one.username in accounts else stand_in(one) for one in people]


def is_same_account(person: Person, user: User) -> bool:
    """On another installation, the same name may be someone else's."""
    return user.is_active and user.date_joined == person.date_joined


def absent_from(project: Project) -> QuerySet[Contributor]:
    """Those whom its archive named, and who are not members."""
    return project.contributors.exclude(user__in=project.memberships.values("user")).select_related("user")


@transaction.atomic
def hand_over(contributor: Contributor, member: Membership) -> None:
    """Makes a stand-in's votes, decisions and assignments the member's own, for good."""
    project, stand_in = member.project, contributor.user
    project.lock()
    if not is_stand_in(stand_in):
        raise Refusal(f"{stand_in} has an account here, and their work stays theirs. Invite them instead.")
    if project.voters.filter(user=stand_in).exists():
        # A look at the Label page is enough to make someone a voter.
        project.voters.filter(user=member.user, votes=None).delete()
    if _have_screened_together(project, stand_in, member.user):
        raise Refusal(f"{stand_in} and {member.user} have screened the same record, so they are two people.")
    try:
        for table in TABLES:
            for column in table.links_to(User):
                table.model._base_manager.filter(**{column: stand_in}).update(**{column: member.user})
    except IntegrityError as error:
        raise Refusal(
            f"{stand_in} and {member.user} have both voted, or were both given one abstract to review, so "
            "they cannot be made one person."
        ) from error
    User.objects.filter(id=stand_in.id).delete()


def _have_screened_together(project: Project, one: User, other: User) -> bool:
    said = Opinion.objects.filter(candidate__review__project=project, stage=Stage.SCREENING, is_ruling=False)
    records = said.values_list("candidate__review", primary_of("candidate__document"))
    return not set(records.filter(screener=one)).isdisjoint(records.filter(screener=other))
