"""Checks an element's models on a random sample of development abstracts, which no model learns from."""

import random
from collections import defaultdict
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation.documents.corpus.models import Document, Split, in_record, primary_of
from annotation.pico.review.highlighting import live_versions
from annotation.pico.review.models import Reading
from annotation.pico.teaching.answers import lock, on_whole_words
from annotation.pico.teaching.models import CheckAbstract
from annotation.pico.training.models import ModelVersion
from annotation.projects.models import Element
from inference.spans.evaluation import Ranges
from inference.teaching.checking import Accuracy, Counts, Estimate, accuracy, compare, is_enough
from reviewapp.accounts.models import User
from reviewapp.errors import Refusal
from reviewapp.jobs.models import Status

SAMPLE_SIZE = 100
# Beyond this, an interval is too wide to steer by.
WIDE = 0.3
# A gap between precision and recall from which one of them is the weak side.
LOPSIDED = 0.1


@dataclass(frozen=True)
class VersionCheck:
    """How one version did on the marked abstracts."""

    number: int
    # How many answers it learnt from. None unless it was taught in this project.
    answers: int | None
    is_live: bool
    # None where there are too few to tell, or it has not read them all.
    accuracy: Accuracy | None
    # "better", "worse" or "unclear". Empty where there is nothing to compare.
    against_live: str


@dataclass(frozen=True)
class Check:
    """An element's sample, and how its versions did on it."""

    abstracts: int
    with_spans: int
    unmarked: int
    is_enough: bool
    # The newest first.
    versions: list[VersionCheck]

    @property
    def advice(self) -> str:
        """What would help most: "teach", "import", "check", "recall", "precision" or "answer"."""
        if not self.versions:
            return "teach"
        if not (found := self.versions[0].accuracy):
            return "check" if self.unmarked else "answer" if self.is_enough else "import"
        precision, recall = found.precision or Estimate(1, 1, 1), found.recall
        gap = precision.value - recall.value
        # A wide range can still leave no doubt about which side is weak.
        is_plain = recall.high < precision.value or precision.high < recall.value
        if found.f1.high - found.f1.low > WIDE and self.unmarked and not is_plain:
            return "check"
        return "recall" if gap > LOPSIDED else "precision" if gap < -LOPSIDED else "answer"


def sample_of(element: Element) -> QuerySet[CheckAbstract]:
    """The sample, without any abstract that has since been merged with one that models learn from."""
    learnt = in_record(Document.objects.filter(split=Split.TRAIN), "", primary="record")
    rows = element.check_abstracts.annotate(record=primary_of("document")).exclude(learnt)
    return rows.select_related("document")


def draw_sample(element: Element) -> None:
    """Fills the sample up with random development abstracts, under the project's lock."""
    if (wanted := SAMPLE_SIZE - sample_of(element).count()) > 0:
        drawn = element.check_abstracts.values(record=primary_of("document"))
        documents = element.project.documents.listed().filter(split=Split.DEV).exclude(id__in=drawn)
        ids = list(documents.values_list("id", flat=True))
        chosen = random.Random(element.id).sample(ids, min(wanted, len(ids)))
        CheckAbstract.objects.bulk_create(CheckAbstract(element=element, document_id=one) for one in chosen)


@transaction.atomic
def mark(element: Element, reviewer: User, document_id: int, spans: Ranges) -> None:
    """Stores all the spans that one of the sample's abstracts has."""
    lock(element)
    if not (row := sample_of(element).filter(document=document_id).first()):
        raise Refusal("That abstract is not in this element's sample.")
    if row.marked_by and row.marked_by != reviewer:
        raise Refusal(f"{row.marked_by} has marked that abstract meanwhile, so your marks were not saved.")
    row.spans, row.marked_by, row.marked_at = (
        on_whole_words(row.document.text, spans),
        reviewer,
        timezone.now(),
    )
    row.save()


def unmark(element: Element, reviewer: User, document_id: int) -> None:
    """Opens an abstract again for the person who marked it. Their marks stay as a draft."""
    own = element.check_abstracts.filter(document=document_id, marked_by=reviewer)
    own.update(marked_by=None, marked_at=None, held_by=reviewer.id, held_at=timezone.now())


def check_of(element: Element, unfinished: ModelVersion | None = None, scored: bool = True) -> Check:
    """Scores every finished version, and the live one, from their stored readings of the marked abstracts.

    Unless `scored`, it only counts the sample and lists the versions, which is quick enough for every answer.
    """
    sample = list(sample_of(element))
    marked = [row for row in sample if row.marked_at]
    true = [row.spans for row in marked]
    counts = _counts(element, marked) if scored and is_enough(true) else {}
    live = live_versions(element.project).get(element)
    finished = element.project.model_versions.filter(elements=element, job__status=Status.DONE)
    answers = {one.number: one.facts.get("answers") for one in filter(None, [*finished, unfinished])}
    versions = [
        VersionCheck(
            number,
            answers.get(number),
            number == live,
            accuracy(counts[number]) if number in counts else None,
            compare(counts[number], counts[live])
            if number != live and number in counts and live in counts
            else "",
        )
        for number in sorted({*answers, *([] if live is None else [live])}, reverse=True)
    ]
    return Check(len(marked), sum(map(bool, true)), len(sample) - len(marked), is_enough(true), versions)


def _counts(element: Element, marked: list[CheckAbstract]) -> dict[int, list[Counts]]:
    """For each version that has read all of these abstracts, how it did on each."""
    found: dict[int, dict[int, Ranges]] = defaultdict(dict)
    readings = Reading.objects.filter(
        element=element, sensitive=False, document__in=[r.document_id for r in marked]
    )
    for reading in readings.prefetch_related("predictions").order_by("id"):
        found[reading.version][reading.document_id] = [
            (one.start, one.end) for one in reading.predictions.all()
        ]
    return {
        number: [Counts.of(row.document.text, own[row.document_id], row.spans) for row in marked]
        for number, own in found.items()
        if len(own) == len(marked)
    }
