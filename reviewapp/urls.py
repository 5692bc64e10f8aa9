from django.urls import include, path

in_a_project = [
    path("", include(f"annotation.{app}.urls"))
    for app in (
        *("documents.importing", "documents.duplicates", "documents.studies"),
        *("pico.crowd", "pico.review", "pico.training"),
        *("findings.concepts", "findings.search", "findings.evidence"),
        *("reviews.screening", "reviews.reporting", "reviews.living"),
        *("management.overview", "management.deleting"),
    )
]

handler400 = "reviewapp.middleware.bad_request"
handler404 = "annotation.api.errors.not_found"
handler500 = "reviewapp.middleware.server_error"

urlpatterns = [
    path("", include("reviewapp.accounts.urls")),
    path("", include("annotation.projects.urls")),
    path("", include("annotation.pico.campaigns.urls")),
    path("", include("annotation.management.archives.urls")),
    path("", include("annotation.management.audit.urls")),
    path("", include("annotation.management.erasure.urls")),
    path("", include("annotation.management.demo.urls")),
    path("projects/<int:project_id>/", include(in_a_project)),
    path("api/", include("annotation.api.urls")),
]
