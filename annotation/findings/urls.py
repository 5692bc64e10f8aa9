from django.urls import include, path

from annotation.findings.concepts import views as concepts
from annotation.findings.evidence import views as evidence
from annotation.findings.search import views as search

in_a_project = [
    path("vocabulary/", concepts.vocabulary, name="vocabulary"),
    path("vocabulary/mesh/", concepts.load_mesh, name="load-mesh"),
    path("vocabulary/remove/", concepts.remove_vocabulary, name="remove-vocabulary"),
    path("elements/<int:element_id>/rename-group/", concepts.rename_span_group, name="rename-group"),
    path("corrections/<int:correction_id>/take-back/", concepts.take_back, name="take-back-correction"),
    path(
        "review/<int:document_id>/links/<int:element_id>-<int:start>-<int:end>/",
        concepts.correct_link,
        name="correct-link",
    ),
    path("search/", search.search, name="search"),
    path("search/map/", search.show_map, name="evidence-map"),
    path("search/elements/<int:element_id>/", search.suggest, name="suggest-terms"),
    path("evidence/", evidence.evidence, name="evidence"),
    path("evidence/exports/", evidence.exports, name="exports"),
    path("evidence/exports/<slug:content>.<slug:extension>", evidence.export, name="export-file"),
]

urlpatterns = [path("projects/<int:project_id>/", include(in_a_project))]
