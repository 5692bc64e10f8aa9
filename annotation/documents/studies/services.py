"""Links reports into studies and unlinks them. Each change takes the project's lock, as merging does."""

from collections.abc import Collection

from django.db import transaction

from annotation.documents.corpus.models import Document, Study
from annotation.documents.studies.models import InheritedLink, Registration
from annotation.documents.studies.reports import REPORT, Report, primary_ids, registrations_of, reports_in
from annotation.formats.cleaning import clean
from annotation.projects.models import Project
from reviewapp.errors import Refusal

MAX_NAME_CHARS = 120
MAX_AT_ONCE = 500


@transaction.atomic
def link(project: Project, documents: Collection[int], name: str = "") -> Study:
    """Makes reports one study. Any studies that they are in join the oldest of those."""
    project.lock()
    reports = reports_in(project).filter(id__in=primary_ids(project, documents))
    if len(reports) < 2:
        raise Refusal("A study needs at least two different reports.")
    studies = project.studies.filter(id__in=[report.study_id for report in reports if report.study_id])
    study = studies.first() or project.studies.create(name=_default_name(list(reports)))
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
    """Stops suggesting a number for the reports that the person was shown."""
    project.lock()
    registrations_of(primary_ids(project, shown)).filter(number=number).update(answered=True)


def reports_giving(project: Project, number: str) -> set[int]:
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
    """Takes a report out of its study. A study that would be left with one report is dissolved."""
    study.project.lock()
    reports = set(study.reports.listed().values_list("id", flat=True))
    if not (unlinked := reports & primary_ids(study.project, [document])):
        raise Refusal("That report is not in this study.")
    if len(reports) <= 2:
        dissolve(study)
        return
    # Otherwise linking them would at once be suggested again.
    registrations_of(reports).filter(number__in=registrations_of(unlinked).values("number")).update(
        answered=True
    )
    Document.objects.filter(id__in=unlinked).with_copies().update(study=None)


@transaction.atomic
def dissolve(study: Study) -> None:
    """Deletes a study, so that each of its reports is a study by itself."""
    study.project.lock()
    registrations_of(list(study.reports.values_list("id", flat=True))).update(answered=True)
    study.delete()


def _default_name(documents: list[Document]) -> str:
    """The first author and year of a study's earliest report, as reviews name it."""
    reports = [Report(one) for one in sorted(documents, key=lambda one: one.filled.year or 9999)]
    names = [*(report.citation for report in reports), *reports[0].numbers, reports[0].document.heading]
    return next(filter(None, names))[:MAX_NAME_CHARS]
