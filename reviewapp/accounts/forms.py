"""The forms for accounts, passwords and API tokens."""

from typing import Any

from django import forms
from django.contrib.auth.forms import (
    AuthenticationForm,
    PasswordChangeForm,
    SetPasswordForm,
    UserCreationForm,
)
from django.db import transaction

from reviewapp.accounts import mail
from reviewapp.accounts.models import Access, ApiToken, User
from reviewapp.accounts.rate_limits import counting_guess

EMAIL_HELP = "Used only to send you a link if you forget your password."
PASSWORD_HELP = "At least 8 characters, and not a common password."


class NewAccountForm(UserCreationForm):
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


class SignInForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        with counting_guess(self.cleaned_data["username"]):
            return super().clean()


class NewPasswordForm(SetPasswordForm):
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


class ChangePasswordForm(NewPasswordForm, PasswordChangeForm):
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
