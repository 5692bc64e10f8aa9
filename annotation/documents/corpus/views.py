from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation.documents.corpus import staging
from annotation.documents.corpus.forms import DatabaseForm, ElementsForm, ImportForm, PasteForm
from annotation.documents.corpus.models import Import
from annotation.documents.corpus.services import (
    answer_for_elements,
    count_without_abstract,
    import_pasted,
    name_database,
    start_import,
)
from annotation.formats import limits
from annotation.formats.citations.column_map import MEANINGS
from annotation.formats.citations.readers import FORMAT_NAMES
from annotation.projects.access import project_view
from annotation.projects.models import Membership, Role
from reviewapp.pages import cleaned, form_for, page_of, refusals_in


@project_view(Role.ADMIN)
def imports(request: HttpRequest, member: Membership) -> HttpResponse:
    """A file that is posted here is imported at once."""
    form = form_for(request, ImportForm)
    if form.is_valid():
        return redirect("import", member.project_id, start_import(member, **form.cleaned_data).id)
    return _imports_page(request, member, form, PasteForm())


@project_view(Role.ADMIN)
def paste(request: HttpRequest, member: Membership) -> HttpResponse:
    form = form_for(request, PasteForm)
    if form.is_valid():
        with refusals_in(form):
            return redirect("import", member.project_id, import_pasted(member, **form.cleaned_data).id)
    return _imports_page(request, member, ImportForm(), form)


def _imports_page(
    request: HttpRequest, member: Membership, form: ImportForm, pasted: PasteForm
) -> HttpResponse:
    page = page_of(request, member.project.imports.select_related("job"))
    context = {
        "form": form,
        "pasted": pasted,
        "page": page,
        "live": any(source.job.is_active for source in page),
        "waiting": staging.waiting_for(member).count(),
        "limits": {
            "files": staging.MAX_WAITING,
            "bytes": limits.MAX_FILE_BYTES,
            "gigabytes": limits.MAX_FILE_BYTES // 10**9,
            "records": limits.MAX_RECORDS,
            "characters": limits.MAX_TEXT_CHARS,
        },
    }
    return render(request, "documents/corpus/imports.html", context)


@project_view(Role.ADMIN)
def report(request: HttpRequest, member: Membership, import_id: int) -> HttpResponse:
    source = get_object_or_404(member.project.imports.select_related("job", "created_by"), id=import_id)
    if request.method == "POST":
        name_database(source, **cleaned(DatabaseForm(request.POST)))
        messages.success(request, "Saved.")
        return redirect(request.path)
    return _report_page(request, source, ElementsForm(source))


@project_view(Role.ADMIN)
def elements(request: HttpRequest, member: Membership, import_id: int) -> HttpResponse:
    source = get_object_or_404(member.project.imports, id=import_id)
    form = form_for(request, ElementsForm, source=source)
    if not form.is_valid():
        return _report_page(request, source, form)
    answer_for_elements(source, **form.cleaned_data)
    return redirect("import", member.project_id, source.id)


def _report_page(request: HttpRequest, source: Import, form: ElementsForm) -> HttpResponse:
    live = source.job.is_active
    context = {
        "source": source,
        "asking": form if source.unknown_elements and not live else None,
        "format": FORMAT_NAMES.get(source.format, source.format),
        "columns": [(name, MEANINGS.get(meaning, meaning)) for name, meaning in source.columns.items()],
        "without_abstract": None if live else count_without_abstract(source),
        "page": page_of(request, source.notes.all()),
        "live": live,
    }
    return render(request, "documents/corpus/report.html", context)
