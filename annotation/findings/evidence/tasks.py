"""The job that builds a project's spans into a DocBin. It imports spaCy, so views must not import it."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.files import File
from django.core.files.storage import default_storage
from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

from annotation.documents.corpus.models import Document
from annotation.findings.evidence.exports.docbins import BUILDING, builds, delete_files, storage_key
from annotation.findings.evidence.exports.span_files import Tokens, count_unread, tokenise, training_documents
from annotation.pico.review import exports
from annotation.pico.review.spans import ReviewSpan, complete_elements
from annotation.projects.models import Project
from reviewapp.jobs.running import Run, job_task

# spaCy holds a DocBin in memory whole, and several times over as it saves it.
DOCUMENTS_PER_DOCBIN = 10_000

# Where spaCy's span categoriser looks.
ALL_SPANS = "sc"


@job_task(BUILDING)
def build_docbin(run: Run) -> None:
    """Builds and stores the file. The last build's is offered until then. An interrupted one starts again."""
    project = Project.objects.get(jobs=run.job_id)
    run.say("Writing the records with their spans")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "spans")
        unread = count_unread(project)
        written = _write_parts(run, project, folder)
        path, *others = folder.iterdir()
        if others:
            path = Path(shutil.make_archive(str(folder), "zip", folder))
        delete_files(builds(project).filter(id=run.job_id))
        with path.open("rb") as file:
            default_storage.save(storage_key(run.job_id, path.suffix[1:]), File(file))
    run.advance(written, written)
    with run.writing():
        run.finish(f"Records written: {written:,}. Left out, since nothing has read them: {unread:,}.")
    delete_files(builds(project).filter(id__lt=run.job_id))


def _write_parts(run: Run, project: Project, folder: Path) -> int:
    """Writes one or more DocBins into the folder, and returns how many documents they hold."""
    elements = list(project.elements.values_list("key", flat=True))
    documents, written = _with_progress(run, project), 0
    folder.mkdir()
    while part := _docbin(islice(documents, DOCUMENTS_PER_DOCBIN), elements):
        part.to_disk(folder / f"spans-{written // DOCUMENTS_PER_DOCBIN + 1:03}.spacy")
        written += len(part)
    if not written:
        part.to_disk(folder / "spans.spacy")
    return written


def _with_progress(run: Run, project: Project) -> Iterator[tuple[Document, list[ReviewSpan]]]:
    documents = training_documents(project)
    total = documents.count()
    for done, pair in enumerate(exports.exported_spans(documents)):
        run.advance(done, total)
        yield pair


def _docbin(documents: Iterable[tuple[Document, list[ReviewSpan]]], elements: list[str]) -> DocBin:
    vocab = Vocab()
    docs = (_doc(vocab, document, spans, elements) for document, spans in documents)
    return DocBin(["ENT_IOB", "ENT_TYPE", "SENT_START"], store_user_data=True, docs=docs)


def _doc(vocab: Vocab, document: Document, spans: Sequence[ReviewSpan], elements: list[str]) -> Doc:
    tokens = tokenise(document, spans)
    doc, index = _words(vocab, document.text, tokens)

    def in_doc(span: ReviewSpan, covered: range) -> Span:
        start, end = index[covered[0]], index[covered[-1]] + 1
        return Span(doc, start, end, span.element.key, span_id=exports.whose(span))

    doc.spans[ALL_SPANS] = every = [in_doc(*pair) for pair in tokens.spans]
    for by in (exports.PERSON, exports.MODEL):
        doc.spans[by] = [span for span in every if span.id_ == by]
    unread, complete = exports.not_yet_read(document, elements), complete_elements(document)
    # Where there are only a person's first spans, an unmarked word is unknown, and not outside every span.
    unmarked = "missing" if unread == elements and not complete else "outside"
    doc.set_ents([in_doc(*pair) for pair in tokens.without_overlaps()], default=unmarked)
    doc.user_data = {
        "source": document.source.filename,
        "id": document.external_id,
        **exports.place_of(document),
        "spans": [exports.span_details(span) for span, _ in tokens.spans],
        "not_yet_read": unread,
        "complete": complete,
    }
    return doc


def _words(vocab: Vocab, text: str, tokens: Tokens) -> tuple[Doc, list[int]]:
    """The text as a `Doc`, and each token's index in it. spaCy makes a token of any gap but one space."""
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
    starts = {0} | {at for place, at in enumerate(index) if place and place in tokens.sentence_starts}
    return Doc(vocab, words, spaces, sent_starts=[at in starts for at in range(len(words))]), index
