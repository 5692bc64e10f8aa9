from django.urls import include, path

from annotation.projects import views
from reviewapp.accounts.rate_limits import JOINING_PROJECT

in_a_project = [
    path("settings/", views.settings, name="settings"),
    path("settings/elements/new/", views.element, name="add-element"),
    path("settings/elements/comparator/", views.add_comparator, name="add-comparator"),
    path("settings/elements/<int:element_id>/", views.element, name="element"),
    path("people/", views.list_people, name="people"),
    path("people/<int:member_id>/", views.change_member, name="change-member"),
    path("invitations/<int:invitation_id>/revoke/", views.revoke_invitation, name="revoke-invitation"),
    path("jobs/", views.list_jobs, name="jobs"),
    path("jobs/<int:job_id>/cancel/", views.cancel_job, name="cancel-job"),
]

urlpatterns = [
    path("", views.home, name="home"),
    path("join/<slug:secret>/", JOINING_PROJECT.limit(views.join), name="join"),
    path("projects/new/", views.create, name="create-project"),
    path("projects/<int:project_id>/", include(in_a_project)),
]
