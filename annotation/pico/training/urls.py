from django.urls import path

from annotation.pico.training import views

urlpatterns = [
    path("models/", views.index, name="models"),
    path("models/starter/", views.starter, name="starter"),
    path("models/live/", views.live_models, name="live-models"),
    path("models/compare/", views.compare, name="compare"),
    path("models/<int:number>/", views.detail, name="model"),
    path("models/<int:number>/download/", views.download, name="download-model"),
]
