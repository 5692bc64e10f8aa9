"""Picolight's routes, and the floor's."""

from django.urls import path

from benchmarks._load_site.floor import insert_row
from reviewapp import urls

urlpatterns = [path("floor/", insert_row, name="floor"), *urls.urlpatterns]
