from django.urls import include, path

from annotation.reviews.reporting import views

in_a_review = [
    path("full-text/", views.full_text, name="full-text"),
    path("prisma/", views.prisma, name="prisma"),
    path("prisma/svg/", views.prisma_svg, name="prisma-svg"),
    path("files/", views.list_files, name="review-files"),
    path("files/export/<slug:extension>/", views.export_decisions, name="export-decisions"),
    path("files/<int:file_id>/", views.file_report, name="decision-file"),
    path("files/<int:file_id>/undo/", views.undo_file, name="undo-decision-file"),
]

urlpatterns = [path("screening/<int:review_id>/", include(in_a_review))]
