from django.urls import include, path

from annotation.reviews.screening import views

in_a_review = [
    path("queue/", views.decide, {"source": "queue"}, name="screen"),
    path("inbox/", views.decide, {"source": "inbox"}, name="inbox"),
    path("conflicts/", views.decide, {"source": "conflicts"}, name="conflicts"),
    path("records/", views.list_records, name="review-records"),
    path("records/<int:document_id>/", views.decide, {"source": "list"}, name="screen-record"),
    path("progress/", views.review_progress, name="review-progress"),
    path("settings/", views.settings, name="review-settings"),
    path("delete/", views.delete, name="delete-review"),
]

urlpatterns = [
    path("screening/", views.index, name="reviews"),
    path("screening/new/", views.settings, name="create-review"),
    path("screening/<int:review_id>/", include(in_a_review)),
]
