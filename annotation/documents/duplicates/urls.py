from django.urls import path

from annotation.documents.duplicates import views

urlpatterns = [
    path("duplicates/", views.index, name="duplicates"),
    path("duplicates/<int:pair_id>/", views.pair, name="duplicate-pair"),
    path("duplicates/by-hand/", views.by_hand, name="merge-by-hand"),
    path("duplicates/search/", views.start_search, name="find-duplicates"),
]
