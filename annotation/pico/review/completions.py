from annotation.documents.corpus.models import Document
from annotation.documents.undo.models import Action
from annotation.pico.review.span_changes import note_changes
from annotation.pico.review.spans import document_with_spans, spans_of
from reviewapp.accounts.models import User


def record_completion(document: Document, reviewer: User, action: Action | None = None) -> None:
    """For each element with a model or a span. One with neither was hardly looked for."""
    document = document_with_spans(document)
    read = {reading.element for reading in document.readings.all()}
    for element in read | {span.element for span in spans_of(document)}:
        document.completions.get_or_create(element=element, defaults={"reviewer": reviewer, "action": action})
    note_changes([document])
