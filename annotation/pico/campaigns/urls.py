"""The routes for campaigns."""

from django.urls import URLPattern, URLResolver, include, path

from annotation.pico.campaigns import admin_views, worker_views
from reviewapp.accounts.rate_limits import JOINING_CAMPAIGN

one_campaign = [
    path("", admin_views.detail, name="campaign"),
    path("settings/", admin_views.settings, name="campaign-settings"),
    path("state/", admin_views.state, name="campaign-state"),
    path("link/", admin_views.link, name="campaign-link"),
    path("release/", admin_views.release, name="release-budget"),
    path("delete/", admin_views.delete, name="delete-campaign"),
    path("workers/<int:worker_id>/", admin_views.worker, name="change-worker"),
    path("payouts/", admin_views.payouts, name="payouts"),
    path("payouts/<int:payout_id>/", admin_views.payout_detail, name="payout"),
    path("payouts/<int:payout_id>/sheet/", admin_views.payout_sheet, name="payout-sheet"),
    path("contested/", admin_views.contested, name="contested"),
    path("export/<slug:sheet>/", admin_views.export, name="export-campaign"),
    path("preview/<slug:step>/", worker_views.preview, name="preview"),
    path("preview/labelling/similar/<int:task_id>/", worker_views.preview_similar, name="preview-similar"),
]

for_admins: list[URLPattern | URLResolver] = [
    path("", admin_views.index, name="campaigns"),
    path("new/", admin_views.create, name="create-campaign"),
    path("known/", admin_views.known_index, name="known"),
    path("known/mark/", admin_views.mark_known, name="mark-known"),
    path("known/<int:known_id>/", admin_views.change_known, name="change-known"),
    path("<int:campaign_id>/", include(one_campaign)),
]

for_workers = [
    path("", worker_views.work, name="work"),
    path("join/<slug:secret>/", JOINING_CAMPAIGN.limit(worker_views.join), name="join-campaign"),
    path("answers/", worker_views.exchange, name="exchange"),
    path("similar/<int:task_id>/", worker_views.similar, name="similar"),
]

urlpatterns = [
    path("projects/<int:project_id>/campaigns/", include(for_admins)),
    path("crowd/<int:campaign_id>/", include(for_workers)),
    path("crowd/answers/", JOINING_CAMPAIGN.limit(worker_views.deliver), name="deliver"),
]
