"""Documents as spaCy's own objects. The web process must not import this."""

from collections.abc import Iterable, Sequence

from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

from annotation.documents.corpus.models import Document
from annotation.findings.evidence.tokens import Tokens, tokenise
from annotation.pico.review.exports import MODEL, PERSON, not_yet_read, place_of, span_details, whose
from annotation.pico.review.spans import ReviewSpan, complete_elements

# Where spaCy's span categoriser looks.
ALL_SPANS = "sc"


def docbin(documents: Iterable[tuple[Document, list[ReviewSpan]]], elements: list[str]) -> DocBin:
    vocab = Vocab()
    docs = (_doc(vocab, document, spans, elements) for document, spans in documents)
    return DocBin(["ENT_IOB", "ENT_TYPE", "SENT_START"], store_user_data=True, docs=docs)


def _doc(vocab: Vocab, document: Document, spans: Sequence[ReviewSpan], elements: list[str]) -> Doc:
    tokens = tokenise(document, spans)
    doc, index = _words(vocab, document.text, tokens)

    def in_doc(span: ReviewSpan, covered: range) -> Span:
        return Span(doc, index[covered[0]], index[covered[-1]] + 1, span.element.key, span_id=whose(span))

    doc.spans[ALL_SPANS] = every = [in_doc(*pair) for pair in tokens.spans]
    for by in (PERSON, MODEL):
        doc.spans[by] = [span for span in every if span.id_ == by]
    unread, complete = not_yet_read(document, elements), complete_elements(document)
    # Where there are only a person's first spans, an unmarked word is unknown, and not outside every span.
    unmarked = "missing" if unread == elements and not complete else "outside"
    doc.set_ents([in_doc(*pair) for pair in tokens.without_overlaps()], default=unmarked)
    doc.user_data = {
        "source": document.source.filename,
        "id": document.external_id,
        **place_of(document),
        "spans": [span_details(span) for span, _ in tokens.spans],
        "not_yet_read": unread,
        "complete": complete,
    }
    return doc


def _words(vocab: Vocab, text: str, tokens: Tokens) -> tuple[Doc, list[int]]:
    """With each token's index in it. spaCy keeps any gap but a single space as a token of its own."""
    words: list[str] = []
    spaces, index, at = [], [], 0
    for start, end in [*tokens.offsets, (len(text), len(text))]:
        if at < start:
            words.append(text[at:start])
            spaces.append(False)
        if start < end:
            index.append(len(words))
            words.append(text[start:end])
            spaces.append(text[end : end + 1] == " ")
            at = end + spaces[-1]
    starts = {
        0,
        *(at for position, at in enumerate(index) if position and position in tokens.sentence_starts),
    }
    return Doc(vocab, words, spaces, sent_starts=[at in starts for at in range(len(words))]), index
