from django.urls import include, path

from annotation.reviews.screening.views import reviews
from annotation.reviews.screening.views.deciding import decide

in_a_review = [
    path("queue/", decide, {"source": "queue"}, name="screen"),
    path("inbox/", decide, {"source": "inbox"}, name="inbox"),
    path("conflicts/", decide, {"source": "conflicts"}, name="conflicts"),
    path("records/", reviews.records, name="review-records"),
    path("records/<int:document_id>/", decide, {"source": "list"}, name="screen-record"),
    path("progress/", reviews.standing, name="review-progress"),
    path("settings/", reviews.settings, name="review-settings"),
    path("delete/", reviews.delete, name="delete-review"),
]

urlpatterns = [
    path("screening/", reviews.index, name="reviews"),
    path("screening/new/", reviews.settings, name="create-review"),
    path("screening/<int:review_id>/", include(in_a_review)),
]
