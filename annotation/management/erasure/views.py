from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotation.management.audit.recording import name_subject
from annotation.management.erasure.forms import ErasureForm, SuccessorsForm
from annotation.management.erasure.members import erase_account
from annotation.management.erasure.services import erase
from annotation.projects import people
from annotation.projects.access import project_view
from annotation.projects.models import Membership, Role
from reviewapp.accounts.models import User
from reviewapp.accounts.views import signed_in, site_view
from reviewapp.pages import form_for, refusals_in

ACCOUNT_NEWS = {
    None: "",
    True: " Their account is erased too.",
    False: " Their account is in use outside this project, so only the site's admin can erase that.",
}


@project_view(Role.ADMIN)
def person(request: HttpRequest, member: Membership) -> HttpResponse:
    form = form_for(request, ErasureForm)
    if form.is_valid():
        with refusals_in(form):
            erasure = erase(member, **form.cleaned_data)
            name_subject(request, erasure.successor)
            news = f"Done. Their work stays under the name “{erasure.new_name}”."
            messages.success(request, news + ACCOUNT_NEWS[erasure.account_erased])
            return redirect("erase-person", member.project_id)
    return render(request, "management/erasure/person.html", {"form": form})


@site_view
def account(request: HttpRequest, account: User) -> HttpResponse:
    if request.method != "POST":
        return render(
            request,
            "management/erasure/account.html",
            {"account": account, "run": people.run_only_by(account)},
        )
    erase_account(account, by=signed_in(request))
    messages.success(request, f"Done. Their work stays under the name “{account}”.")
    return redirect("accounts")


@site_view
def deactivate(request: HttpRequest, account: User) -> HttpResponse:
    form = form_for(request, SuccessorsForm, user=account, by=signed_in(request))
    if form.is_valid():
        with refusals_in(form):
            people.deactivate(account, signed_in(request), form.successors)
            messages.success(
                request, f"{account} is signed out, and can no longer sign in. Their work stays."
            )
            return redirect("accounts")
    return render(request, "management/erasure/deactivate.html", {"account": account, "form": form})
