"""Spans as BIO tags, laid out like CoNLL-2003: the token first, and its tag last."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from annotation.documents.corpus.models import Document
from annotation.findings.evidence.tokens import Tokens, tokenise
from annotation.findings.evidence.training_data import read_documents
from annotation.pico.review.exports import exported_spans, whose
from annotation.projects.models import Project

DOCUMENT_START = "-DOCSTART- -X- O O\n"
OUTSIDE = "O"
RESERVED = re.compile(r"[%_|/]")


def spans_conll(project: Project) -> Iterator[str]:
    for document, spans in exported_spans(read_documents(project)):
        yield DOCUMENT_START + "".join(_lines(document, tokenise(document, spans))) + "\n"


def _lines(document: Document, tokens: Tokens) -> Iterator[str]:
    """One column of tags cannot hold spans that overlap, so the column before it lists them all."""
    every = defaultdict(list)
    for number, (span, covered) in enumerate(tokens.spans, start=1):
        for position, tag in _tags(span.element.key, covered):
            every[position].append(f"{tag}/{whose(span)}/{number}")
    flat = dict(
        pair for span, covered in tokens.without_overlaps() for pair in _tags(span.element.key, covered)
    )
    for position, (start, end) in enumerate(tokens.offsets):
        if position in tokens.sentence_starts:
            yield "\n"
        tags = f"{'|'.join(every.get(position, [OUTSIDE]))} {flat.get(position, OUTSIDE)}"
        yield f"{document.text[start:end]} {document.id} {start} {end} {tags}\n"


def _tags(element: str, covered: range) -> Iterator[tuple[int, str]]:
    return ((at, f"{'B' if at == covered.start else 'I'}-{_label(element)}") for at in covered)


@lru_cache
def _label(element: str) -> str:
    """With no space or separator, and never the same for two elements."""
    return RESERVED.sub(lambda found: f"%{ord(found[0]):X}", element).replace(" ", "_")
