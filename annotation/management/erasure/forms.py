from typing import Any

from django import forms

from annotation.management.erasure.services import PersonKind
from annotation.projects import people
from reviewapp.accounts.models import User


class ErasureForm(forms.Form):
    kind = forms.ChoiceField(
        label="Who", choices=PersonKind.choices, initial=PersonKind.WORKER, widget=forms.RadioSelect
    )
    name = forms.CharField(
        label="Their id or name",
        max_length=255,
        widget=forms.TextInput({"autocomplete": "off"}),
        help_text="A worker's Prolific id or W- code, a member's username, or the name in the file.",
    )


class SuccessorsForm(forms.Form):
    """A field for each project that has this user as its only admin."""

    def __init__(self, user: User, by: User, **options: Any) -> None:
        super().__init__(**options)
        for project in people.run_only_by(user) if user != by else ():
            self.fields[f"project-{project.id}"] = forms.ModelChoiceField(
                people.possible_successors(project, user, by),
                label=f"New admin of “{project.name}”",
                empty_label="Choose someone",
                error_messages={"required": f"{user} is its only admin. Choose who takes it over."},
            )

    @property
    def successors(self) -> dict[int, User]:
        return {int(name.removeprefix("project-")): user for name, user in self.cleaned_data.items()}
