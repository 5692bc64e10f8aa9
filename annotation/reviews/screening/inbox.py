"""Records that a saved search has brought since a review began."""

from collections.abc import Iterable

from django.db import transaction
from django.utils import timezone

from annotation.projects.models import Project
from annotation.reviews.screening.models import Candidate
from annotation.reviews.screening.relearning import mark_stale


@transaction.atomic
def deliver(project: Project, document_ids: Iterable[int]) -> None:
    """To each of the project's reviews that does not know them yet. The next ranking scores them."""
    reviews, now = list(project.reviews.select_for_update(no_key=True)), timezone.now()
    arrivals = [
        Candidate(review=one, document_id=new, arrived_at=now) for new in document_ids for one in reviews
    ]
    Candidate.objects.bulk_create(arrivals, ignore_conflicts=True, batch_size=1000)
    mark_stale(*reviews)
