"""Runs a loaded model over a project's documents."""

from collections.abc import Callable, Sequence

from annotation.documents.corpus.models import Document
from annotation.pico.review.highlighting import Finding, Findings, WantedReading
from annotation.pico.review.models import Outline
from inference.encoders.encoder import ElementModel
from inference.spans.extraction import Text, extract
from inference.spans.settings import SpanLimits


def read(
    model: ElementModel,
    documents: Sequence[Document],
    wanted: Sequence[WantedReading],
    check: Callable[[], None],
) -> tuple[Findings, list[Outline]]:
    """The spans that are wanted of this model, and the documents' outlines if it knows PIBOSO."""
    texts = [Text(d.text, [(s.start, s.end) for s in d.sentences.all()]) for d in documents]
    limits = {one.element.key: SpanLimits(one.max_words, one.max_spans) for one in wanted}
    sensitive = any(one.sensitive for one in wanted)
    results = list(zip(documents, extract(model, texts, limits, sensitive, check), strict=True))
    return (
        {
            (document, one): Finding(found.spans[one.element.key], found.doubt[one.element.key])
            for document, found in results
            for one in wanted
        },
        [Outline(document=document, piboso=found.piboso) for document, found in results if found.piboso],
    )
