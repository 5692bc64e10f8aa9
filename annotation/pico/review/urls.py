from django.urls import path

from annotation.pico.review import dual_views, views

urlpatterns = [
    path("review/", views.index, name="review"),
    path("review/<int:document_id>/", views.read, name="read"),
    path("review/<int:document_id>/differences/", dual_views.adjudicate, name="adjudicate"),
    path("review/dual/", dual_views.overview, name="dual-review"),
    path("review/dual/assign/", dual_views.assign, name="assign"),
    path("review/dual/hand-over/", dual_views.hand_over, name="hand-over"),
    path("review/resume/", views.resume, name="resume-highlighting"),
    path("review/sensitivity/", views.sensitivity, name="sensitivity"),
    path("export.<slug:extension>", views.export, name="export"),
]
