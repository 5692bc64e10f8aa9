"""Highlights, decisions and a campaign's votes for a project of repeated abstracts, mostly written by SQL."""

from pathlib import Path
from typing import Any

from django.core.files import File
from django.db import connection, transaction
from django.db.models import Case, Exists, F, Model, OuterRef, Q, QuerySet, Value, When
from django.db.models.lookups import Exact
from django.utils import timezone

from annotation.documents.corpus.models import Document
from annotation.findings.concepts import vocabularies
from annotation.pico.campaigns import lifecycle
from annotation.pico.campaigns.assessment import priorities_of
from annotation.pico.campaigns.models import Campaign, Item, KnownAnswer, State, Task, Worker, WorkerStage
from annotation.pico.crowd.models import Answer, Question, Vote, Voter
from annotation.pico.review import highlighting
from annotation.pico.review.models import Decision, Outline, Prediction, SpanVerdict
from annotation.projects.models import Project
from benchmarks._corpora import with_crowd_spans
from benchmarks._installation import wait_for
from benchmarks._large_project import copy_highlights, update_statistics
from inference.spans.decoding import Span
from reviewapp.jobs import services as jobs
from reviewapp.jobs.models import ACTIVE, Job, Queue, Status

PATIENCE_SECONDS = 3600
ONE_REVIEWED_IN = 100
VOTES_PER_QUESTION = 3
ONE_WRONG_IN = 10
# The same for every sentence, since only its size matters here.
PIBOSO = dict.fromkeys(
    ("population", "intervention", "background", "outcome", "study design", "other"), 0.1234
)


def add_highlights(data: Path) -> None:
    """The crowd's spans stand in for a model's. A job links the first round of abstracts to MeSH."""
    project = Project.objects.get()
    with (data / "mesh" / "descriptors.tsv.gz").open("rb") as table:
        vocabularies.load_file(project, File(table, "descriptors.tsv.gz"))
    size, originals = project.documents.count(), with_crowd_spans(data)
    documents = list(project.documents.prefetch_related("sentences")[: len(originals)])
    wanted = highlighting.wanted_readings(project)
    _wait_for_light_jobs(project)
    with transaction.atomic():
        highlighting.store_readings(
            {
                (document, one): highlighting.Finding(_spans(document, original, one.element.key), 0)
                for document, original in zip(documents, originals, strict=False)
                for one in wanted
            }
        )
        highlighting.show_readings(documents, wanted)
        Outline.objects.bulk_create(
            Outline(document=one, piboso=[PIBOSO] * len(one.sentences.all())) for one in documents
        )
    _wait_for_light_jobs(project)
    copy_highlights(len(documents), size)
    _accept_some(project)
    jobs.end(project.jobs.filter(task=highlighting.HIGHLIGHTING.task), Status.DONE, "Filled in")
    update_statistics()


def _spans(document: Document, original: dict[str, Any], element: str) -> list[Span]:
    """Found again by their words, since the import has tidied the text."""
    phrases = {original["text"][start:end] for start, end in original["spans"].get(element, ())}
    places = ((document.text.find(phrase, len(document.title)), len(phrase)) for phrase in phrases if phrase)
    return [Span(start, start + length, 1.0) for start, length in sorted(places) if start >= 0]


def _accept_some(project: Project) -> None:
    reviewed = list(project.documents.values_list("id", flat=True))[::ONE_REVIEWED_IN]
    _insert(
        Decision,
        Prediction.objects.filter(reading__document__in=reviewed),
        document=F("reading__document"),
        element=F("reading__element"),
        start=F("start"),
        end=F("end"),
        verdict=SpanVerdict.ACCEPTED.value,
        reviewer=project.memberships.get().user_id,
        created_at=timezone.now(),
    )


def add_campaign(votes: int) -> None:
    """It asks about population in every abstract, with the usual settings. A job weighs the votes."""
    project = Project.objects.get()
    with transaction.atomic():
        element = project.elements.get(key="population")
        campaign = lifecycle.create_campaign(project, [element], name="Crowd", min_seconds=0)
        KnownAnswer.objects.all().delete()  # So that a newcomer has no lessons to go through.
        per_priority = list(priorities_of(campaign).values()).count(0)
        _insert(
            Item,
            element.questions.order_by("id"),
            campaign=campaign.id,
            question=F("id"),
            element=element.id,
            document=F("sentence__document"),
            priority=(F("sentence__document") - 1) / per_priority,
            tie_break=_scrambled(F("id")),
        )
        _add_votes(campaign, votes)
        Campaign.objects.update(ready=True, state=State.OPEN, paid_answers=votes)
        update_statistics()
    _wait_for_light_jobs(project)
    if not campaign.checkpoints.exists():
        raise RuntimeError(f"The votes were not weighed: {Job.objects.values_list('log').first()}")
    update_statistics()


def _add_votes(campaign: Campaign, votes: int) -> None:
    """On its first questions, by workers who have each reached the cap."""
    per_slot = max(votes // campaign.cap // VOTES_PER_QUESTION, 1)
    voters = Voter.objects.bulk_create(
        Voter(project=campaign.project) for _ in range(per_slot * VOTES_PER_QUESTION)
    )
    workers = Worker.objects.bulk_create(
        Worker(campaign=campaign, voter=voter, pay_per_answer=0, stage=WorkerStage.LABELLING)
        for voter in voters
    )
    has_span = Exists(
        Prediction.objects.filter(
            reading__document=OuterRef("document"),
            reading__element=OuterRef("element"),
            start__gte=OuterRef("question__sentence__start"),
            start__lt=OuterRef("question__sentence__end"),
        )
    )
    update_statistics()
    first = Item.objects.earliest("id").id
    for turn in range(VOTES_PER_QUESTION):
        items = Item.objects.filter(id__lt=first + len(range(turn, votes, VOTES_PER_QUESTION)))
        is_wrong = Exact(_scrambled(F("id") * VOTES_PER_QUESTION + turn) % ONE_WRONG_IN, 0)
        _insert(
            Vote,
            items.order_by("id"),
            question=F("question"),
            voter=voters[turn * per_slot].id + (F("id") + F("id") / per_slot * turn) % per_slot,
            answer=Case(When(Q(has_span) ^ Q(is_wrong), then=Value(Answer.YES)), default=Value(Answer.NO)),
            slot=turn + 1,
            created_at=timezone.now(),
        )
        Question.objects.filter(id__in=items.values("question")).update(slots_filled=turn + 1)
    _insert(
        Task,
        Vote.objects.order_by("id"),
        worker=F("voter") + (workers[0].id - voters[0].id),
        stage=WorkerStage.LABELLING.value,
        element=campaign.elements.get().id,
        question=F("question"),
        assigned_at=F("created_at"),
        reply=F("answer"),
        revision=1,
        seconds=3.0,
        answered_at=F("created_at"),
    )


def _scrambled(number: Any) -> Any:
    """Two rounds of a multiplicative hash, in arithmetic that both databases share."""
    once = number * 2_654_435_761 % 2_147_483_647
    return once * once % 2_147_483_647


def _insert(model: type[Model], rows: QuerySet[Any], **given: Any) -> None:
    """A row for each of `rows`, with expressions or constants as given, and defaults for the rest."""
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    values = {
        f"new_{field.name}": value if hasattr(value, "resolve_expression") else Value(value, field)
        for field in fields
        if (value := given.get(field.name, field.get_default())) is not None
    }
    columns = ", ".join(f'"{field.column}"' for field in fields if f"new_{field.name}" in values)
    select, parameters = rows.values(**values).query.sql_with_params()
    connection.cursor().execute(f"INSERT INTO {model._meta.db_table} ({columns}) {select}", parameters)


def _wait_for_light_jobs(project: Project) -> None:
    busy = Job.objects.filter(queue=Queue.LIGHT, status__in=ACTIVE)
    failed = Job.objects.filter(status=Status.FAILED)
    wait_for(
        lambda: failed.exists() or not (busy.exists() or vocabularies.vocabulary_status(project).is_behind),
        PATIENCE_SECONDS,
    )
    if job := failed.first():
        raise RuntimeError(job.log)
