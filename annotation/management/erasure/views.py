from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotation.management.audit.middleware import name_subject
from annotation.management.erasure.services import PersonKind, erase, erase_account
from annotation.projects import people
from annotation.projects.access import project_view
from annotation.projects.models import Membership, Role
from reviewapp.accounts.models import User
from reviewapp.accounts.views import signed_in, site_view
from reviewapp.pages import form_for, refusals_in

ABOUT_THE_ACCOUNT = {
    None: "",
    True: " Their account is erased too.",
    False: " Their account is in use outside this project, so only the site's admin can erase that.",
}


class ErasureForm(forms.Form):
    kind = forms.ChoiceField(
        label="Who", choices=PersonKind.choices, initial=PersonKind.WORKER, widget=forms.RadioSelect
    )
    name = forms.CharField(
        label="Their id or name",
        max_length=255,
        widget=forms.TextInput({"autocomplete": "off"}),
        help_text="A worker's Prolific id or W- code, a member's username, or the name in the file.",
    )


class SuccessorsForm(forms.Form):
    """Asks who takes over each project that has this user as its only admin."""

    def __init__(self, user: User, by: User, **options: Any) -> None:
        super().__init__(**options)
        for project in people.run_only_by(user) if user != by else ():
            self.fields[f"project-{project.id}"] = forms.ModelChoiceField(
                people.possible_successors(project, user, by),
                label=f"New admin of “{project.name}”",
                empty_label="Choose someone",
                error_messages={"required": f"{user} is its only admin. Choose who takes it over."},
            )

    @property
    def successors(self) -> dict[int, User]:
        return {int(name.removeprefix("project-")): user for name, user in self.cleaned_data.items()}


@project_view(Role.ADMIN)
def person(request: HttpRequest, member: Membership) -> HttpResponse:
    form = form_for(request, ErasureForm)
    if form.is_valid():
        with refusals_in(form):
            erasure = erase(member, **form.cleaned_data)
            name_subject(request, erasure.successor)
            done = f"Done. Their work stays under the name “{erasure.new_name}”."
            messages.success(request, done + ABOUT_THE_ACCOUNT[erasure.account_erased])
            return redirect("erase-person", member.project_id)
    return render(request, "management/erasure/person.html", {"form": form})


@site_view
def account(request: HttpRequest, account: User) -> HttpResponse:
    if request.method != "POST":
        context = {"account": account, "run": people.run_only_by(account)}
        return render(request, "management/erasure/account.html", context)
    erase_account(account, by=signed_in(request))
    messages.success(request, f"Done. Their work stays under the name “{account}”.")
    return redirect("accounts")


@site_view
def deactivate(request: HttpRequest, account: User) -> HttpResponse:
    form = form_for(request, SuccessorsForm, user=account, by=signed_in(request))
    if form.is_valid():
        with refusals_in(form):
            people.deactivate(account, signed_in(request), form.successors)
            done = f"{account} is signed out, and can no longer sign in. Their work stays."
            messages.success(request, done)
            return redirect("accounts")
    return render(request, "management/erasure/deactivate.html", {"account": account, "form": form})
