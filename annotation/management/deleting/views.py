from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation.management.deleting import services
from annotation.projects.access import project_view
from annotation.projects.models import Membership, Role
from reviewapp.pages import form_for, refusals_in


@project_view(Role.ADMIN)
def delete_element(request: HttpRequest, member: Membership, element_id: int) -> HttpResponse:
    element = get_object_or_404(member.project.elements, id=element_id)
    form = form_for(request, DeletionForm, name=element.name)
    if form.is_valid():
        with refusals_in(form):
            services.start_deleting_element(element, **form.cleaned_data)
            return redirect("settings", member.project_id)
    return _confirmation(
        request, services.preview_element(element), kind="element", name=element.name, form=form
    )


@project_view(Role.ADMIN)
def delete_project(request: HttpRequest, member: Membership) -> HttpResponse:
    project = member.project
    form = form_for(request, DeletionForm, name=project.name)
    if form.is_valid():
        with refusals_in(form):
            services.start_deleting_project(member, **form.cleaned_data)
            return redirect("home")
    return _confirmation(
        request, services.preview_project(project), kind="project", name=project.name, form=form
    )


def _confirmation(request: HttpRequest, preview: dict[str, Any], **context: object) -> HttpResponse:
    context["goes"] = {kind: count for kind, count in preview["goes"].items() if count}
    return render(request, "management/deleting/delete.html", preview | context)


class DeletionForm(forms.Form):
    confirm = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(label_suffix="", **options)
        self.fields["confirm"].label = f"To confirm, type “{name}”"
