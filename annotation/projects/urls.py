from django.urls import include, path

from annotation.projects.views import jobs, people, projects
from reviewapp.accounts.rates import JOINING_PROJECT

in_a_project = [
    path("settings/", projects.settings, name="settings"),
    path("people/", people.index, name="people"),
    path("people/<int:member_id>/", people.change, name="change-member"),
    path("invitations/<int:invitation_id>/revoke/", people.revoke, name="revoke-invitation"),
    path("jobs/", jobs.index, name="jobs"),
    path("jobs/<int:job_id>/cancel/", jobs.cancel, name="cancel-job"),
]

urlpatterns = [
    path("", projects.home, name="home"),
    path("join/<slug:secret>/", JOINING_PROJECT.limit(people.join), name="join"),
    path("projects/new/", projects.create, name="create-project"),
    path("projects/<int:project_id>/", include(in_a_project)),
]
