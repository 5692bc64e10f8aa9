from django.urls import path

from annotation.findings.search import views

urlpatterns = [
    path("search/", views.search, name="search"),
    path("search/map/", views.show_map, name="evidence-map"),
    path("search/elements/<int:element_id>/", views.suggest, name="suggest-terms"),
]
