"""What people decide about studies. Each change takes the project's lock, as merging does."""

from collections.abc import Collection

from django.db import transaction

from annotation.documents.corpus.models import Document, Study
from annotation.documents.studies.models import InheritedLink, Registration
from annotation.documents.studies.registrations import registrations_of
from annotation.documents.studies.reports import REPORT, Report, primary_ids, reports_in
from annotation.formats.cleaning import clean
from annotation.projects.models import Project
from reviewapp.errors import Refusal

MAX_NAME_CHARS = 120
MAX_AT_ONCE = 500


@transaction.atomic
def link(project: Project, documents: Collection[int], name: str = "") -> Study:
    """A report that is in a study brings the rest of that study along, and the oldest study stays."""
    project.lock()
    reports = reports_in(project).filter(id__in=primary_ids(project, documents))
    if len(reports) < 2:
        raise Refusal("A study needs at least two different reports.")
    studies = project.studies.filter(id__in=[report.study_id for report in reports if report.study_id])
    study = studies.first() or project.studies.create(name=_usual_name(list(reports)))
    project.documents.filter(study__in=studies).update(study=study)
    reports.update(study=study)
    InheritedLink.objects.filter(document__in=reports).delete()
    studies.exclude(id=study.id).delete()
    if clean(name):
        rename(study, name)
    return study


@transaction.atomic
def confirm(
    project: Project, number: str, documents: Collection[int], shown: Collection[int], name: str = ""
) -> Study:
    """Links `documents`, and dismisses the rest of the suggested reports that the person was shown."""
    dismiss(project, number, {*documents, *shown})
    return link(project, documents, name)


@transaction.atomic
def dismiss(project: Project, number: str, shown: Collection[int]) -> None:
    project.lock()
    registrations_of(primary_ids(project, shown)).filter(number=number).update(answered=True)


def giving(project: Project, number: str) -> set[int]:
    """The ids of the reports that give a number."""
    found = Registration.objects.filter(document__project=project, number=number)
    if reports := set(found.values_list(REPORT, flat=True)):
        return reports
    raise Refusal("No report in this project gives that registry number.")


def rename(study: Study, name: str) -> None:
    if not (name := clean(name)[:MAX_NAME_CHARS]):
        raise Refusal("A study needs a name that can be seen.")
    study.name = name
    Study.objects.filter(id=study.id).update(name=name)


@transaction.atomic
def unlink(study: Study, document: int) -> None:
    """A study that would be left with one report is dissolved."""
    study.project.lock()
    reports = set(study.reports.listed().values_list("id", flat=True))
    if not (leaving := reports & primary_ids(study.project, [document])):
        raise Refusal("That report is not in this study.")
    if len(reports) <= 2:
        dissolve(study)
        return
    # Or the app would at once suggest linking them again.
    registrations_of(reports).filter(number__in=registrations_of(leaving).values("number")).update(
        answered=True
    )
    Document.objects.filter(id__in=leaving).with_copies().update(study=None)


@transaction.atomic
def dissolve(study: Study) -> None:
    study.project.lock()
    registrations_of(list(study.reports.values_list("id", flat=True))).update(answered=True)
    study.delete()


def _usual_name(documents: list[Document]) -> str:
    """As reviews name a study: by the first author and year of its earliest report."""
    reports = [Report(one) for one in sorted(documents, key=lambda one: one.filled.year or 9999)]
    names = [*(report.citation for report in reports), *reports[0].numbers, reports[0].document.heading]
    return next(filter(None, names))[:MAX_NAME_CHARS]
