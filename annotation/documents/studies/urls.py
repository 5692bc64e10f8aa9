from django.urls import path

from annotation.documents.studies import views

urlpatterns = [
    path("studies/", views.index, name="studies"),
    path("studies/answer/", views.answer, name="answer-suggestion"),
    path("studies/link/", views.link, name="link-reports"),
    path("studies/<int:study_id>/", views.change, name="change-study"),
]
