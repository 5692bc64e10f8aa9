from dataclasses import dataclass

from django.db import models, transaction

from annotation.management.archives.services import drop_all
from annotation.management.erasure.members import erase_member
from annotation.management.erasure.voters import erase_imported, erase_worker
from annotation.pico.campaigns.models import Worker
from annotation.projects.models import Membership
from reviewapp.accounts.models import User


class PersonKind(models.TextChoices):
    WORKER = "worker", "A campaign's worker"
    MEMBER = "member", "A member, past or present"
    IMPORTED = "imported", "A voter or screener in an imported file"


@dataclass(frozen=True)
class Erasure:
    # Who has their work now.
    successor: Worker | User | str
    # Only for a member.
    account_erased: bool | None = None

    @property
    def new_name(self) -> str:
        return self.successor.name if isinstance(self.successor, Worker) else str(self.successor)


@transaction.atomic
def erase(admin: Membership, kind: str, name: str) -> Erasure:
    """The project's stored archive goes too, since it still names them."""
    if kind == PersonKind.MEMBER:
        erasure = Erasure(*erase_member(admin, name))
    else:
        erasure = Erasure(
            (erase_worker if kind == PersonKind.WORKER else erase_imported)(admin.project, name)
        )
    drop_all(admin.project)
    return erasure
