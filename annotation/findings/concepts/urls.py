from django.urls import path

from annotation.findings.concepts import views

urlpatterns = [
    path("vocabulary/", views.vocabulary, name="vocabulary"),
    path("vocabulary/mesh/", views.load_mesh, name="load-mesh"),
    path("vocabulary/remove/", views.remove_vocabulary, name="remove-vocabulary"),
    path("elements/<int:element_id>/rename-group/", views.rename_span_group, name="rename-group"),
    path("corrections/<int:correction_id>/take-back/", views.take_back, name="take-back-correction"),
    path(
        "review/<int:document_id>/links/<int:element_id>-<int:start>-<int:end>/",
        views.correct_link,
        name="correct-link",
    ),
]
