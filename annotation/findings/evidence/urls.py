from django.urls import path

from annotation.findings.evidence import views

urlpatterns = [
    path("evidence/", views.evidence, name="evidence"),
    path("evidence/exports/", views.exports, name="exports"),
    path("evidence/exports/<slug:content>.<slug:extension>", views.export, name="export-file"),
]
