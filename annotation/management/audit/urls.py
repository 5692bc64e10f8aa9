from django.urls import path

from annotation.management.audit import views

urlpatterns = [
    path("site/audit/", views.of_site, name="site-audit"),
    # Below the people, so that their tab is the current one.
    path("projects/<int:project_id>/people/audit/", views.of_project, name="audit"),
]
