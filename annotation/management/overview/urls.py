from django.urls import path

from annotation.management.overview import views

urlpatterns = [path("", views.index, name="overview")]
