from django.urls import path

from annotation.reviews.living import views

urlpatterns = [
    path("pubmed/", views.index, name="saved-searches"),
    path("pubmed/fetches/<int:fetch_id>/", views.fetch_report, name="pubmed-fetch"),
    path("pubmed/searches/<int:search_id>/", views.saved_search, name="saved-search"),
    path("pubmed/searches/<int:search_id>/run/", views.run_search, name="run-search"),
    path("pubmed/searches/<int:search_id>/pause/", views.pause_search, name="pause-search"),
    path("pubmed/searches/<int:search_id>/delete/", views.delete_search, name="delete-search"),
]
