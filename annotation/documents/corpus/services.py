import json
from datetime import date, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile, File
from django.db import transaction
from django.db.models import Sum
from django.utils import timezone
from django.utils.text import Truncator

from annotation.documents.corpus.models import Document, Import
from annotation.documents.corpus.reading import preview_voted_elements, require_size_within_limit
from annotation.documents.corpus.voted_elements import Answers, question_about, unknown_among
from annotation.formats.citations.assembly import assemble
from annotation.formats.records import Rejection
from annotation.projects.models import Membership, Project
from annotation.projects.services import start_job
from reviewapp.errors import Refusal
from reviewapp.jobs.models import JobKind, Queue

IMPORT = JobKind("import", Queue.LIGHT)


def start_import(member: Membership, file: File, split: str = "", **details: Any) -> Import:
    """`details` are the import's `database`, `searched_on`, `is_search`, `columns` and `elements`."""
    require_size_within_limit(file)
    name = str(file.name)
    source = Import(project=member.project, created_by=member.user, filename=name, split=split, **details)
    if unknown := unknown_among(member.project, preview_voted_elements(file), source.elements):
        example = json.dumps({unknown[0]: "KEY"}, ensure_ascii=False)
        raise Refusal(
            f"{question_about(name, unknown)} Send elements={example}, with an element's key, true or false."
        )
    source.file.save(name, file, save=False)
    return queue_import(source)


@transaction.atomic
def queue_import(source: Import) -> Import:
    """For an import whose file is already stored."""
    source.job = start_job(source.project, IMPORT, f"Import {source.filename}")
    source.save()
    return source


@transaction.atomic
def answer_for_elements(source: Import, elements: Answers) -> Import:
    """Starts an import again that stopped at names which its preview had not reached."""
    source.project.lock()
    current = Import.objects.filter(id=source.id).first()
    if not current or not current.unknown_elements or current.job.is_active:
        raise Refusal("This import is not waiting for an answer about its elements.")
    current.elements |= elements
    if unknown := unknown_among(current.project, current.unknown_elements, current.elements):
        raise Refusal(question_about(current.filename, unknown))
    current.unknown_elements = []
    return queue_import(current)


def import_pasted(member: Membership, title: str = "", abstract: str = "") -> Import:
    """As a file of one record, so that it is reported, matched and undone like any other."""
    record = assemble(1, title=title, sections=[abstract], fields={})
    if isinstance(record, Rejection):
        raise Refusal(f"Nothing was added: {record.cause}.")
    line = json.dumps({"title": record.title, "abstract": record.abstract})
    name = f"Pasted: {Truncator(record.title or record.abstract).chars(50)}"
    return start_import(member, ContentFile(line.encode(), name=name), is_search=False)


def name_database(source: Import, database: str, is_search: bool | None = None) -> None:
    if source.job.is_active:
        raise Refusal("This import is still running. Name its database once it has ended.")
    source.database = database
    source.is_search = source.is_search if is_search is None else is_search
    source.save(update_fields=["database", "is_search"])


def validate_search_date(day: date) -> None:
    # It is already tomorrow east of the server.
    if day > timezone.localdate() + timedelta(days=1):
        raise ValidationError("That date is in the future.")


def count_listed(project: Project) -> int:
    """From the imports' own counts, which every merge and undo keeps right."""
    return project.imports.aggregate(listed=Sum("added", default=0))["listed"]


def count_without_abstract(source: Import) -> int:
    """As the review list shows them: a merged copy counts by its primary, which may have one."""
    return Document.objects.filter(id__in=source.documents.primary_ids(), abstract="").count()
