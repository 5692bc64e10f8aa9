from django.urls import path

from annotation.management.erasure import views

urlpatterns = [
    path("site/accounts/<int:user_id>/deactivate/", views.deactivate, name="deactivate-account"),
    path("site/accounts/<int:user_id>/erase/", views.account, name="erase-account"),
    path("projects/<int:project_id>/people/erase/", views.person, name="erase-person"),
]
