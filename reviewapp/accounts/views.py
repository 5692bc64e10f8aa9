"""Making the first account, signing in, and one's own account."""

from functools import wraps
from typing import Any, cast

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, PasswordChangeView
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse_lazy
from django.views.decorators.http import require_POST

from reviewapp.accounts import mail, services
from reviewapp.accounts.allowances import UsedUp
from reviewapp.accounts.forms import AddressForm, ChangePasswordForm, NewAccountForm, SignInForm, TokenForm
from reviewapp.accounts.models import User
from reviewapp.accounts.rates import View, too_many
from reviewapp.pages import form_for


def signed_in(request: HttpRequest) -> User:
    """The middleware has already turned strangers away."""
    return cast(User, request.user)


def shows_lockout(view: View) -> View:
    """For a page that checks a password."""

    @wraps(view)
    def guarded(request: HttpRequest, **path: Any) -> HttpResponseBase:
        try:
            return view(request, **path)
        except UsedUp as used_up:
            return too_many(request, "accounts/locked.html", used_up)

    return guarded


@login_not_required
def setup(request: HttpRequest, secret: str) -> HttpResponse:
    if not services.is_setup_secret(secret):
        return render(request, "accounts/dead_link.html", status=404)
    form = form_for(request, NewAccountForm)
    if form.is_valid():
        login(request, services.create_admin(secret, *form.credentials, form.address))
        return redirect("home")
    return render(request, "accounts/setup.html", {"form": form})


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm


def account(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    form, secret = form_for(request, TokenForm, user=user), None
    if form.is_valid():
        secret, form = services.create_token(user, **form.cleaned_data), TokenForm(user=user)
    context = {
        "form": form,
        "secret": secret,
        "tokens": user.api_tokens.select_related("project"),
        "has_mail": mail.is_set_up(),
    }
    return render(request, "accounts/account.html", context)


@require_POST
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    get_object_or_404(signed_in(request).api_tokens, id=token_id).delete()
    messages.success(request, "The token no longer works.")
    return redirect("account")


def address(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    form = form_for(request, AddressForm, user=user)
    if form.is_valid():
        user.email = form.cleaned_data["email"]
        user.save(update_fields=["email"])
        messages.success(request, "Your address is saved." if user.email else "Your address is removed.")
        return redirect("account")
    return render(request, "accounts/address.html", {"form": form})


class ChangePassword(SuccessMessageMixin, PasswordChangeView):
    template_name = "accounts/password.html"
    form_class = ChangePasswordForm
    success_url = reverse_lazy("account")
    success_message = "Your password is changed."
