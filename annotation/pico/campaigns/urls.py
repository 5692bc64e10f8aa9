from django.urls import URLPattern, URLResolver, include, path

from annotation.pico.campaigns.views import campaigns, known, pay, preview, work
from reviewapp.accounts.rate_limits import JOINING_CAMPAIGN

one_campaign = [
    path("", campaigns.dashboard, name="campaign"),
    path("settings/", campaigns.settings, name="campaign-settings"),
    path("state/", campaigns.state, name="campaign-state"),
    path("link/", campaigns.link, name="campaign-link"),
    path("release/", campaigns.release, name="release-budget"),
    path("delete/", campaigns.delete, name="delete-campaign"),
    path("workers/<int:worker_id>/", campaigns.worker, name="change-worker"),
    path("payouts/", pay.index, name="payouts"),
    path("payouts/<int:payout_id>/", pay.detail, name="payout"),
    path("payouts/<int:payout_id>/sheet/", pay.sheet, name="payout-sheet"),
    path("contested/", campaigns.contested, name="contested"),
    path("export/<slug:sheet>/", campaigns.export, name="export-campaign"),
    path("preview/<slug:step>/", preview.preview, name="preview"),
    path("preview/labelling/similar/<int:task_id>/", preview.similar, name="preview-similar"),
]

for_admins: list[URLPattern | URLResolver] = [
    path("", campaigns.index, name="campaigns"),
    path("new/", campaigns.create, name="create-campaign"),
    path("known/", known.index, name="known"),
    path("known/mark/", known.mark, name="mark-known"),
    path("known/<int:known_id>/", known.change, name="change-known"),
    path("<int:campaign_id>/", include(one_campaign)),
]

for_workers = [
    path("", work.work, name="work"),
    path("join/<slug:secret>/", JOINING_CAMPAIGN.limit(work.join), name="join-campaign"),
    path("answers/", work.exchange, name="exchange"),
    path("similar/<int:task_id>/", work.similar, name="similar"),
]

urlpatterns = [
    path("projects/<int:project_id>/campaigns/", include(for_admins)),
    path("crowd/<int:campaign_id>/", include(for_workers)),
    path("crowd/answers/", JOINING_CAMPAIGN.limit(work.deliver), name="deliver"),
]
