"""A project's targets and reviewers' decisions, as sentences to learn from or to score on."""

from collections import defaultdict

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.documents.corpus.models import Document, Split, in_record, primary_of
from annotation.pico.crowd.models import Vote
from annotation.pico.review.models import Completion, Decision, SpanVerdict
from annotation.pico.review.spans import complete_elements, documents_with_spans, spans_of
from annotation.pico.training.models import Method, ModelVersion
from annotation.projects.models import Project
from inference.spans.examples import Example, Marks

DOCUMENTS_PER_QUERY = 200


def documents_in(project: Project, split: Split) -> QuerySet[Document]:
    """One for each publication. None is scored on if a model may have learnt from a copy of it."""
    documents = documents_with_spans(project).listed().filter(split=split)
    if split != Split.TRAIN:
        has_labels = Q(Exists(Vote.objects.filter(question__sentence__document=OuterRef("id"))))
        for work in (Decision, Completion):
            has_labels |= Q(Exists(work.objects.filter(document=OuterRef("id"))))
        documents = documents.exclude(in_record(Document.objects.filter(has_labels, split=Split.TRAIN), ""))
    return documents.prefetch_related("sentences")


def examples_of(version: ModelVersion, split: Split) -> list[Example]:
    labels: dict[int, dict[str, bool]] = defaultdict(dict)
    useful = Q(pk__in=[])
    if version.snapshot:
        targets = version.snapshot.targets.filter(question__sentence__document__split=split)
        rows = targets.values_list("question__sentence_id", "question__element__key", version.scheme)
        for sentence, element, label in rows:
            labels[sentence][element] = label
        useful |= Q(id__in=targets.values("question__sentence__document_id"))
    uses_marks = version.method == Method.ONE_PASS
    if uses_marks:
        useful |= Q(id__in=Decision.objects.values_list(primary_of("document")))
        useful |= Q(id__in=Completion.objects.values("document"))

    documents = documents_in(version.project, split).filter(useful)
    examples = []
    for document in documents.iterator(DOCUMENTS_PER_QUERY):
        marks = marks_of(document) if uses_marks else {}
        examples += [
            Example(
                s.text, labels.get(s.id, {}), {key: own.within(s.start, s.end) for key, own in marks.items()}
            )
            for s in document.sentences.all()
        ]
    return examples


def marks_of(document: Document) -> dict[str, Marks]:
    """Takes a document from `documents_with_spans`."""
    decided: dict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    for span in spans_of(document):
        decided[span.element.key, span.status].append((span.start, span.end))
    complete = complete_elements(document)
    return {
        key: Marks(decided[key, SpanVerdict.ACCEPTED], decided[key, SpanVerdict.REJECTED], key in complete)
        for key in {*complete, *(key for key, _ in decided)}
    }
