from annotation.documents.corpus.attachments import Attachments, Claim, Regrouping, Work
from annotation.documents.corpus.models import Document
from annotation.findings.concepts.models import Correction, Mention, SpanWords
from annotation.pico.review.spans import note_changes


def _regroup(change: Regrouping) -> None:
    if Correction.objects.filter(document__in=change.documents).exists():
        note_changes(Document(id=primary, project=change.project) for primary in change.groups)


ATTACHMENTS = Attachments(
    work=[Work(Correction.objects.all(), "someone has reviewed its abstracts", claim=Claim.SPANS)],
    # They are made again after a merge that moves spans, which `review` notes, or corrections.
    derived=[Mention, SpanWords],
    regroup=_regroup,
)
