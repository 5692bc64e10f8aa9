"""The routes for members' votes and for targets."""

from django.urls import path

from annotation.pico.crowd import views

urlpatterns = [
    path("label/", views.label, name="label"),
    path("targets/", views.targets, name="targets"),
    path("targets/<int:number>/", views.targets, name="snapshot"),
    path("targets/<int:number>/export/", views.export_targets, name="export-targets"),
]
