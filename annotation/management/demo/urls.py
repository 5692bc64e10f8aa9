from django.urls import path

from annotation.management.demo import views

urlpatterns = [path("projects/demo/", views.create, name="create-demo")]
