from django.urls import include, path

from annotation.management.archives import views

in_a_project = [
    path("", views.index, name="archive"),
    path("<int:archive_id>/download/", views.download, name="download-archive"),
    path("<int:archive_id>/delete/", views.delete, name="delete-archive"),
    path("people/<int:contributor_id>/", views.hand_over, name="hand-over-work"),
]

urlpatterns = [
    path("projects/restore/", views.restore, name="restore-project"),
    path("projects/restore/<int:restoration_id>/cancel/", views.cancel_restoring, name="cancel-restoring"),
    # Below the settings, so that their tab is the current one.
    path("projects/<int:project_id>/settings/archive/", include(in_a_project)),
]
