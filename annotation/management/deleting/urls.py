from django.urls import path

from annotation.management.deleting import views

urlpatterns = [
    path("settings/elements/<int:element_id>/delete/", views.delete_element, name="delete-element"),
    path("settings/delete/", views.delete_project, name="delete-project"),
]
