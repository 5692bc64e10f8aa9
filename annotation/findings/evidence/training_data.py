"""The records that a tagger may learn from. One that nothing has read would teach it to find nothing."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.documents.corpus.models import Document, in_record
from annotation.pico.review.exports import exported_documents
from annotation.pico.review.models import Completion, Reading, SpanVerdict
from annotation.pico.review.spans import current_decisions
from annotation.projects.models import Project


def read_documents(project: Project) -> QuerySet[Document]:
    return exported_documents(project).filter(_is_read()).prefetch_related("sentences")


def count_unread(project: Project) -> int:
    return project.documents.listed().filter(~_is_read()).count()


def _is_read() -> Q:
    """By a model, or by a person who marked it complete or whose span still stands."""
    signs = (Reading.objects.filter(shown=True), Completion.objects.all())
    is_read = Q(*(Exists(rows.filter(document=OuterRef("id"))) for rows in signs), _connector=Q.OR)
    return is_read | in_record(current_decisions().filter(assignment=None, verdict=SpanVerdict.ACCEPTED))
