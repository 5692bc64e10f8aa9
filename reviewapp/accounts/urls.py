from django.contrib.auth.views import LogoutView
from django.urls import include, path

from reviewapp.accounts import rate_limits, views

sign_in = views.shows_lockout(views.SignIn.as_view())
reset = views.ResetPassword.as_view()

one_account = [
    path("reset-link/", views.reset_link, name="reset-link"),
    path("unlock/", views.unlock_account, name="unlock-account"),
    path("reactivate/", views.reactivate_account, name="reactivate-account"),
]

urlpatterns = [
    path("setup/<slug:secret>/", rate_limits.SETTING_UP.limit(views.setup), name="setup"),
    path("sign-in/", rate_limits.SIGNING_IN.limit(sign_in), name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("reset/", rate_limits.ASKING_FOR_RESET.limit(views.forgotten), name="forgotten-password"),
    path("reset/<slug:uidb64>/<slug:token>/", rate_limits.RESETTING.limit(reset), name="reset-password"),
    path("account/", views.account, name="account"),
    path("account/password/", views.shows_lockout(views.ChangePassword.as_view()), name="password"),
    path("account/address/", views.shows_lockout(views.address), name="address"),
    path("account/tokens/<int:token_id>/revoke/", views.revoke_token, name="revoke-token"),
    path("site/accounts/", views.list_accounts, name="accounts"),
    path("site/accounts/<int:user_id>/", include(one_account)),
]
