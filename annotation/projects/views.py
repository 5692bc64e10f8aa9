from datetime import timedelta

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from annotation.projects import people, services
from annotation.projects.access import project_view
from annotation.projects.forms import ElementForm, InvitationForm, ProjectForm, RoleForm, SettingsForm
from annotation.projects.models import Membership, Role
from annotation.projects.services import change_element, create_element
from reviewapp.accounts.services import needs_setup
from reviewapp.accounts.views import NewAccountForm, signed_in
from reviewapp.jobs import presence
from reviewapp.jobs import services as jobs
from reviewapp.jobs.models import Status
from reviewapp.pages import back, cleaned, form_for, link_to_share, page_of, refusals_in

# How long the home page says that a project has been deleted.
DONE_SHOWN = timedelta(minutes=2)


@login_not_required
def home(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated:
        memberships = signed_in(request).memberships.select_related("project").order_by("-project_id")
        deletions = services.deletions_seen_by(signed_in(request))
        deleting = [
            deletion.job
            for deletion in deletions.exclude(
                job__finished_at__lt=timezone.now() - DONE_SHOWN, job__status=Status.DONE
            )
        ]
        context = {
            "memberships": memberships,
            "deleting": deleting,
            "live": any(job.is_active for job in deleting),
        }
        return render(request, "projects/home.html", context)
    return render(request, "accounts/no_admin.html") if needs_setup() else redirect("sign-in")


def create(request: HttpRequest) -> HttpResponse:
    services.require_site_admin(signed_in(request))
    form = form_for(request, ProjectForm)
    if form.is_valid():
        return redirect("overview", services.create_project(signed_in(request), **form.cleaned_data).id)
    return render(request, "projects/create.html", {"form": form})


@project_view(Role.ADMIN)
def settings(request: HttpRequest, member: Membership) -> HttpResponse:
    form = form_for(request, SettingsForm, instance=member.project)
    if form.is_valid():
        form.save()
        messages.success(request, "Saved.")
        return redirect("settings", member.project_id)
    elements = list(member.project.elements.select_related("deletion"))
    live = any(element.deletion and element.deletion.is_active for element in elements)
    lacks_comparator = services.lacks_comparator(member.project)
    context = {"form": form, "elements": elements, "live": live, "lacks_comparator": lacks_comparator}
    return render(request, "projects/settings.html", context)


@require_POST
@project_view(Role.ADMIN)
def add_comparator(request: HttpRequest, member: Membership) -> HttpResponse:
    services.add_comparator(member.project)
    messages.success(request, "Added the comparator. Every decision stays as it was.")
    return back(request)


@project_view(Role.ADMIN)
def element(request: HttpRequest, member: Membership, element_id: int | None = None) -> HttpResponse:
    existing = None if element_id is None else get_object_or_404(member.project.elements, id=element_id)
    form = form_for(request, ElementForm, instance=existing)
    if form.is_valid():
        with refusals_in(form):
            if existing:
                change_element(existing, **{name: form.cleaned_data[name] for name in form.changed_data})
            else:
                create_element(member.project, **form.cleaned_data)
            messages.success(request, f"Saved {form.cleaned_data['name']}.")
            return redirect("settings", member.project_id)
    return render(request, "projects/element.html", {"form": form, "element": existing})


@project_view(Role.ADMIN)
def list_people(request: HttpRequest, member: Membership) -> HttpResponse:
    form, link, mailed, address = form_for(request, InvitationForm), None, False, None
    if form.is_valid():
        with refusals_in(form):
            path, mailed = people.send_invitation(member, **form.cleaned_data)
            link, address = link_to_share(request, path), form.cleaned_data.get("email")
            form = InvitationForm(initial={"role": form.cleaned_data["role"]})
    context = {
        "form": form,
        "link": link,
        "mailed": mailed,
        "address": address,
        "roles": Role.choices,
        "members": member.project.memberships.select_related("user"),
        "invitations": people.open_invitations().filter(project=member.project).select_related("made_by"),
    }
    return render(request, "projects/people.html", context)


@require_POST
@project_view(Role.ADMIN)
def change_member(request: HttpRequest, member: Membership, member_id: int) -> HttpResponse:
    other = get_object_or_404(member.project.memberships, id=member_id)
    if "remove" in request.POST:
        people.remove(other)
        messages.success(
            request, f"{other.user} is no longer in the project. Their votes and decisions stay."
        )
    else:
        people.change_role(other, cleaned(RoleForm(request.POST))["role"])
        messages.success(request, f"{other.user} now has the {other.role} role.")
    return redirect("home") if other.user == member.user else redirect("people", member.project_id)


@require_POST
@project_view(Role.ADMIN)
def revoke_invitation(request: HttpRequest, member: Membership, invitation_id: int) -> HttpResponse:
    member.project.invitations.filter(id=invitation_id).delete()
    return redirect("people", member.project_id)


@login_not_required
def join(request: HttpRequest, secret: str) -> HttpResponse:
    invitation = people.find_invitation(secret)
    if invitation is None:
        return render(request, "accounts/dead_link.html", status=404)
    form = form_for(request, NewAccountForm)
    if request.method == "POST" and request.user.is_authenticated:
        people.accept(invitation, signed_in(request))
    elif form.is_valid():
        login(request, people.accept_as_newcomer(invitation, *form.credentials, form.address))
    else:
        return render(request, "projects/join.html", {"form": form, "invitation": invitation})
    return redirect("overview", invitation.project_id)


@project_view(Role.ADMIN)
def list_jobs(request: HttpRequest, member: Membership) -> HttpResponse:
    page = page_of(request, member.project.jobs.all())
    context = {
        "page": page,
        "live": any(job.is_active for job in page),
        "workers": presence.workers(),
        "unserved": presence.unserved_queues(),
    }
    return render(request, "projects/jobs.html", context)


@require_POST
@project_view(Role.ADMIN)
def cancel_job(request: HttpRequest, member: Membership, job_id: int) -> HttpResponse:
    jobs.cancel(get_object_or_404(member.project.jobs, id=job_id))
    return back(request)
