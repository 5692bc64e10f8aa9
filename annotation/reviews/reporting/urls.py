from django.urls import include, path

from annotation.reviews.reporting.views import files, full_texts, prisma

in_a_review = [
    path("full-text/", full_texts.decide, name="full-text"),
    path("prisma/", prisma.page, name="prisma"),
    path("prisma/svg/", prisma.svg, name="prisma-svg"),
    path("files/", files.index, name="review-files"),
    path("files/export/<slug:extension>/", files.export, name="export-decisions"),
    path("files/<int:file_id>/", files.report, name="decision-file"),
    path("files/<int:file_id>/undo/", files.undo, name="undo-decision-file"),
]

urlpatterns = [path("screening/<int:review_id>/", include(in_a_review))]
