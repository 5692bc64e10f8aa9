from django.urls import path

from annotation.documents.importing import views

urlpatterns = [
    path("imports/", views.imports, name="imports"),
    path("imports/<int:import_id>/", views.report, name="import"),
    path("imports/<int:import_id>/elements/", views.answer_for_elements, name="import-elements"),
    path("imports/<int:import_id>/undo/", views.undo_import, name="undo-import"),
    path("imports/paste/", views.paste, name="paste"),
    path("imports/uploads/", views.previews, name="uploads"),
    path("imports/uploads/add/", views.add_uploads, name="add-uploads"),
    path("imports/uploads/<int:upload_id>/columns/", views.map_columns, name="map-columns"),
    path("imports/uploads/<int:upload_id>/discard/", views.discard_upload, name="discard-upload"),
]
