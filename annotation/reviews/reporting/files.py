"""Starting the import of a file of decisions, and taking one back."""

from django.core.files.base import File
from django.db import transaction
from django.utils import timezone

from annotation.documents.corpus.models import primary_of
from annotation.formats.limits import MAX_FILE_BYTES
from annotation.projects.services import start_job
from annotation.reviews.reporting.models import DecisionFile
from annotation.reviews.screening.models import Opinion, Review, Stage
from annotation.reviews.screening.records import RECORDS_PER_WRITE, ScreenedRecord, load, restate
from annotation.reviews.screening.relearning import mark_stale
from reviewapp.accounts.models import User
from reviewapp.errors import Refusal
from reviewapp.jobs.models import JobKind, Queue

IMPORT_DECISIONS = JobKind("import-decisions", Queue.LIGHT)


def start_importing(review: Review, user: User, file: File, stage: str = Stage.SCREENING) -> DecisionFile:
    name = str(file.name)
    if file.size > MAX_FILE_BYTES:
        raise Refusal(f"{name} is over the limit of {MAX_FILE_BYTES / 10**9:g} GB. Split the file.")
    source = DecisionFile(review=review, created_by=user, filename=name, stage=stage)
    source.file.save(name, file, save=False)
    with transaction.atomic():
        source.job = start_job(review.project, IMPORT_DECISIONS, f"Import the decisions in {name}")
        source.save()
    return source


@transaction.atomic
def undo(source: DecisionFile) -> int:
    """Returns how many records keep a decision of the file's, since people have built on it."""
    review = source.review
    review.lock()
    source.refresh_from_db()
    if source.job.is_active:
        raise Refusal("This file is still being imported. Cancel that first.")
    if source.undone_at:
        raise Refusal("This file has been undone already.")
    own = Opinion.ever.filter(imported_by=source.job_id)
    documents = sorted(set(own.values_list(primary_of("candidate__document"), flat=True)))
    kept = 0
    for start in range(0, len(documents), RECORDS_PER_WRITE):
        going: list[int] = []
        for record in set(load(review, documents[start : start + RECORDS_PER_WRITE]).values()):
            written = [one for one in record.opinions if one.imported_by_id == source.job_id]
            staying = [one for one in written if _is_built_on(one, record)]
            going += [one.id for one in written if one not in staying]
            kept += bool(staying)
        # For good, so that a file that was a mistake leaves no mark on the screeners' agreement.
        own.filter(id__in=going).delete()
    own.exclude(withdrawn_at=None).delete()
    restate(review, documents)
    mark_stale(review)
    source.undone_at = timezone.now()
    source.save(update_fields=["undone_at"])
    return kept


def _is_built_on(opinion: Opinion, record: ScreenedRecord) -> bool:
    later = (
        one for one in record.opinions if one.id > opinion.id and one.imported_by_id != opinion.imported_by_id
    )
    return opinion.stage == Stage.SCREENING and any(
        one.stage == Stage.FULL_TEXT or not one.imported_from for one in later
    )
