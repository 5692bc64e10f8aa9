"""A project of any size: ebm-nlp's abstracts and crowd spans, linked to MeSH once and then copied."""

import sys
from pathlib import Path

from django.core.files import File
from django.db import connection, transaction
from django.db.models import Max, Model

from annotation.documents.corpus.models import Document, Split
from annotation.findings.concepts.models import Mention, SpanWords
from annotation.findings.concepts.vocabularies import load_file
from annotation.pico.review import highlighting
from annotation.pico.review.models import Outline, Prediction, Reading
from annotation.projects.models import Project
from annotation.projects.services import create_project
from benchmarks._corpora import with_crowd_spans
from inference.spans.decoding import Span
from reviewapp.accounts.models import User
from reviewapp.celery import app as celery
from reviewapp.jobs.models import Job, Status


def build(data: Path, size: int) -> Project:
    """Every abstract is highlighted, as in a project that is ready to be searched."""
    project = create_project(User.objects.create_superuser("admin"), name="Large")
    originals = _store_originals(project, data, size)
    print("Loading MeSH, and linking the spans", file=sys.stderr)
    with (data / "mesh" / "descriptors.tsv.gz").open("rb") as table:
        load_file(project, File(table, "descriptors.tsv.gz"))
    celery.loader.import_default_modules()
    while job := Job.objects.filter(status=Status.WAITING).last():
        celery.tasks[job.task](job.id)
    print(f"Copying {originals:,} abstracts to make {size:,}", file=sys.stderr)
    for shift, last in rounds_of_copies(originals, size):
        _copy(Document, f"id <= {last}", id=shift)
    copy_highlights(originals, size)
    update_statistics()
    return project


@transaction.atomic
def _store_originals(project: Project, data: Path, size: int) -> int:
    records = with_crowd_spans(data)[:size]
    source = project.imports.create(
        job=Job.objects.create(status=Status.DONE), filename="ebm-nlp", added=size
    )
    documents = Document.objects.bulk_create(
        Document(
            project=project,
            source=source,
            external_id=record["id"],
            title=record["text"].partition("\n\n")[0],
            abstract=record["text"].partition("\n\n")[2],
            text=record["text"],
            split=Split.TRAIN,
        )
        for record in records
    )
    wanted = highlighting.wanted_readings(project)
    highlighting.store_readings(
        {
            (document, one): highlighting.Finding(
                [Span(start, end, 1.0) for start, end in record["spans"].get(one.element.key, ())], 0
            )
            for document, record in zip(documents, records, strict=True)
            for one in wanted
        }
    )
    Reading.objects.update(shown=True)
    return len(documents)


def rounds_of_copies(originals: int, size: int) -> list[tuple[int, int]]:
    """The originals' ids run from 1. For each round: what it adds to them, and the last one that it takes."""
    return [(shift, min(originals, size - shift)) for shift in range(originals, size, originals)]


def copy_highlights(originals: int, size: int) -> None:
    """From the first documents to those that repeat them."""
    readings = Reading.objects.aggregate(last=Max("id"))["last"]
    for shift, last in rounds_of_copies(originals, size):
        more_readings = shift // originals * readings
        its_readings = f"SELECT id FROM {Reading._meta.db_table} WHERE document_id <= {last}"
        with transaction.atomic():
            _copy(Reading, f"document_id <= {last}", id=more_readings, document_id=shift)
            _copy(Prediction, f"reading_id IN ({its_readings})", reading_id=more_readings)
            _copy(Outline, f"document_id <= {last}", document_id=shift)
            _copy(Mention, f"document_id <= {last}", document_id=shift)
            _copy(SpanWords, f"document_id <= {last}", document_id=shift)


def update_statistics() -> None:
    """As autovacuum would, within minutes. Only the analysis can be done inside a transaction."""
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE" if connection.in_atomic_block else "VACUUM ANALYZE")


def _copy(model: type[Model], condition: str, **shifts: int) -> None:
    table = model._meta.db_table
    names = [f.column for f in model._meta.concrete_fields if not f.primary_key or f.column in shifts]
    columns = [f'"{name}"' for name in names]
    values = [f'"{name}" + {shifts[name]}' if name in shifts else f'"{name}"' for name in names]
    connection.cursor().execute(
        f"INSERT INTO {table} ({', '.join(columns)}) "
        f"SELECT {', '.join(values)} FROM {table} WHERE {condition} ORDER BY id"
    )
