from django.urls import include, path

handler400 = "reviewapp.middleware.bad_request"
handler404 = "annotation.api.errors.not_found"
handler500 = "reviewapp.middleware.server_error"

urlpatterns = [
    path("", include("reviewapp.accounts.urls")),
    path("", include("annotation.projects.urls")),
    path("", include("annotation.documents.urls")),
    path("", include("annotation.pico.urls")),
    path("", include("annotation.findings.urls")),
    path("", include("annotation.reviews.urls")),
    path("", include("annotation.management.urls")),
    path("api/", include("annotation.api.urls")),
]
