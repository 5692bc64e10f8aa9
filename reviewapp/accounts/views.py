from functools import wraps
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth import forms as auth_forms
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, PasswordChangeView, PasswordResetConfirmView
from django.contrib.messages.views import SuccessMessageMixin
from django.db import transaction
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse_lazy
from django.views.decorators.http import require_POST

from reviewapp.accounts import mail, rate_limits, services
from reviewapp.accounts.models import Access, ApiToken, User
from reviewapp.accounts.rate_limits import UsedUp, View, counting_guess, too_many
from reviewapp.pages import back, cleaned, form_for, link_to_share, page_of

EMAIL_HELP = "Used only to send you a link if you forget your password."
PASSWORD_HELP = "At least 8 characters, and not a common password."


class NewAccountForm(auth_forms.UserCreationForm):
    class Meta:
        model = User
        fields = ["username", "email"]
        labels = {"email": "Email address (optional)"}
        help_texts = {"username": "Letters, digits and @ . + - _", "email": EMAIL_HELP}

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.fields["password1"].help_text = PASSWORD_HELP
        self.fields["password2"].help_text = ""
        if not mail.is_set_up():
            del self.fields["email"]

    @property
    def credentials(self) -> tuple[str, str]:
        return self.cleaned_data["username"], self.cleaned_data["password1"]

    @property
    def address(self) -> str:
        return self.cleaned_data.get("email", "")


class SignInForm(auth_forms.AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        with counting_guess(self.cleaned_data["username"]):
            return super().clean()


class NewPasswordForm(auth_forms.SetPasswordForm):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.fields["new_password1"].help_text = PASSWORD_HELP
        self.fields["new_password2"].help_text = ""

    def save(self, commit: bool = True) -> User:
        """Stores the password alone.

        Django would store every column as it was before the slow hashing, and so undo a deactivation.
        """
        user = super().save(commit=False)
        with transaction.atomic():
            user.lock_access()
            user.save(update_fields=["password"])
        return user


class ChangePasswordForm(NewPasswordForm, auth_forms.PasswordChangeForm):
    def clean_old_password(self) -> str:
        with counting_guess(self.user.username):
            return super().clean_old_password()


class AddressForm(forms.Form):
    """Sets an email address. It asks for the password, since whoever sets the address can then reset that."""

    email = forms.EmailField(label="Email address", max_length=254, required=False, help_text=EMAIL_HELP)
    password = forms.CharField(
        label="Your password", strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )

    def __init__(self, user: User, **options: Any) -> None:
        super().__init__(initial={"email": user.email}, **options)
        self.user = user

    def clean_password(self) -> None:
        with counting_guess(self.user.username):
            if not self.user.check_password(self.cleaned_data["password"]):
                raise forms.ValidationError("That is not your password.")


class ForgottenForm(forms.Form):
    email = forms.EmailField(
        label="Email address", max_length=254, widget=forms.EmailInput({"autofocus": True})
    )


class TokenForm(forms.ModelForm):
    access = forms.ChoiceField(choices=Access.choices, initial=Access.READ, required=False)
    project_id = forms.TypedChoiceField(label="Project", coerce=int, empty_value=None, required=False)
    days = forms.IntegerField(
        label="Days until it expires",
        min_value=1,
        max_value=3650,
        required=False,
        help_text="Leave it empty to keep the token until you revoke it.",
    )

    class Meta:
        model = ApiToken
        fields = ["name"]

    def __init__(self, *arguments: Any, user: User | None = None, **options: Any) -> None:
        super().__init__(*arguments, **options)
        projects = user.memberships.values_list("project", "project__name") if user else ()
        self.fields["project_id"].choices = [("", "All of your projects"), *projects]  # type: ignore[attr-defined]

    def clean_access(self) -> str:
        """A script that sends only a name gets read and write access."""
        return self.cleaned_data["access"] or Access.WRITE


class AccountSearchForm(forms.Form):
    search = forms.CharField(required=False, max_length=254)


def signed_in(request: HttpRequest) -> User:
    """The user of a request. The middleware has already turned strangers away."""
    return cast(User, request.user)


def shows_lockout(view: View) -> View:
    """Wraps a view that checks a password, to show a page once the username is locked."""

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
    tokens = user.api_tokens.select_related("project")
    context = {"form": form, "secret": secret, "tokens": tokens, "has_mail": mail.is_set_up()}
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


@login_not_required
def forgotten(request: HttpRequest) -> HttpResponse:
    """Asks for a reset link by mail."""
    form = form_for(request, ForgottenForm) if mail.is_set_up() else None
    if form and form.is_valid():
        services.mail_reset_links(form.cleaned_data["email"])
        return render(request, "accounts/reset_sent.html")
    return render(request, "accounts/forgotten.html", {"form": form})


class ResetPassword(SuccessMessageMixin, PasswordResetConfirmView):
    template_name = "accounts/reset.html"
    form_class = NewPasswordForm
    post_reset_login = True
    success_url = reverse_lazy("home")
    success_message = "Your new password is set."

    def get_user(self, uidb64: str) -> Any:
        if not (people := services.people_in_link(uidb64)):
            return None
        user, maker = people
        self.token_generator = services.ResetTokens(maker)
        return user

    def form_valid(self, form: Any) -> HttpResponse:
        rate_limits.unlock(form.user)
        return super().form_valid(form)

    def render_to_response(self, context: dict[str, Any], **options: Any) -> HttpResponse:
        if not context["validlink"]:
            return render(self.request, "accounts/dead_link.html", status=404)
        return super().render_to_response(context, **options)


def site_view(view: View) -> View:
    """Keeps a view for the site's admin. It gets the account in place of its id, if the path has one."""

    @wraps(view)
    def authorised(request: HttpRequest, **path: Any) -> HttpResponseBase:
        services.require_site_admin(signed_in(request))
        if "user_id" in path:
            path["account"] = get_object_or_404(services.accounts(), id=path.pop("user_id"))
        return view(request, **path)

    return authorised


@site_view
def list_accounts(request: HttpRequest) -> HttpResponse:
    search = cleaned(AccountSearchForm(request.GET))["search"]
    found = services.accounts().filter(Q(username__icontains=search) | Q(email__icontains=search))
    page = page_of(request, found.annotate(projects=Count("memberships")))
    rows = [(account, rate_limits.is_locked(account)) for account in page]
    return render(request, "accounts/site.html", {"page": page, "rows": rows, "search": search})


@require_POST
@site_view
def reset_link(request: HttpRequest, account: User) -> HttpResponse:
    link = link_to_share(request, services.reset_path(account, by=signed_in(request)))
    return render(request, "accounts/reset_link.html", {"account": account, "link": link})


@require_POST
@site_view
def unlock_account(request: HttpRequest, account: User) -> HttpResponse:
    rate_limits.unlock(account)
    messages.success(request, f"{account} is unlocked.")
    return back(request)


@require_POST
@site_view
def reactivate_account(request: HttpRequest, account: User) -> HttpResponse:
    if not account.is_active:
        services.set_active(account, True)
    messages.success(request, f"{account} can sign in again.")
    return back(request)
