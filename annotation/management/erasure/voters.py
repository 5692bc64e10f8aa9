"""People with no account. Their voters keep their ids, so the votes aggregate as they did."""

from django.db import transaction
from django.db.models import Q, Value
from django.db.models.functions import Replace

from annotation.documents.corpus.models import ImportNote
from annotation.formats.cleaning import clean, quoted
from annotation.management.erasure.names import meaningless_name
from annotation.pico.campaigns.assessment import lock_campaigns
from annotation.pico.campaigns.holding import release
from annotation.pico.campaigns.models import Worker, new_code
from annotation.pico.campaigns.payouts import debt_to
from annotation.pico.crowd.models import Voter
from annotation.projects.models import Project
from annotation.reviews.screening.models import Opinion
from reviewapp.errors import Refusal


@transaction.atomic
def erase_worker(project: Project, name: str) -> Worker:
    """By their Prolific id or their W- code, in all of the project's campaigns."""
    lock_campaigns(project)
    named = Q(prolific_id=name.lower()) | Q(code=name.upper().removeprefix("W-"))
    voters = Worker.objects.filter(named, campaign__project=project).values_list("voter", flat=True)
    workers = Worker.objects.filter(voter__in=list(voters))
    if not (found := list(workers)):
        raise Refusal("None of this project's campaigns has a worker with that id.")
    if debt := debt_to(workers):
        raise Refusal(f"{debt}.")
    release(workers)
    for worker in found:
        # A campaign's exported votes may have been imported since.
        for voter in project.voters.filter(imported_name__iexact=worker.name):
            _rename(voter)
        # A new code parts them from their browser's cookie, and from earlier exports.
        worker.code, worker.prolific_id, worker.study_id, worker.session_id = new_code(), "", "", ""
        worker.save(update_fields=["code", "prolific_id", "study_id", "session_id"])
    return found[0]


@transaction.atomic
def erase_imported(project: Project, name: str) -> str:
    """Returns the new name. They must have one: it is what tells a file's votes from those cast here."""
    project.lock()
    voter = project.voters.exclude(imported_name="").filter(imported_name=clean(name)).first()
    named = Opinion.ever.filter(candidate__review__project=project).exclude(imported_name="")
    opinions = named.filter(imported_name__iexact=clean(name))
    if not (voter or opinions.exists()):
        raise Refusal("None of this project's imported files has a voter or a screener of that name.")
    if voter:
        _rename(voter)
    opinions.update(imported_name=(new_name := voter.imported_name if voter else meaningless_name()))
    return new_name


def _rename(voter: Voter) -> None:
    old, voter.imported_name = quoted(voter.imported_name), meaningless_name()
    voter.save(update_fields=["imported_name"])
    # A rejected record's cause may quote the voter who was at fault.
    notes = ImportNote.objects.filter(source__project=voter.project, kind=ImportNote.Kind.REJECTED)
    notes.filter(cause__contains=old).update(
        cause=Replace("cause", Value(old), Value(quoted(voter.imported_name)))
    )
