from django.urls import path

from annotation.documents.corpus import upload_views, views

urlpatterns = [
    path("imports/", views.imports, name="imports"),
    path("imports/<int:import_id>/", views.report, name="import"),
    path("imports/<int:import_id>/elements/", views.elements, name="import-elements"),
    path("imports/paste/", views.paste, name="paste"),
    path("imports/uploads/", upload_views.previews, name="uploads"),
    path("imports/uploads/add/", upload_views.add, name="add-uploads"),
    path("imports/uploads/<int:upload_id>/columns/", upload_views.columns, name="map-columns"),
    path("imports/uploads/<int:upload_id>/discard/", upload_views.discard, name="discard-upload"),
]
