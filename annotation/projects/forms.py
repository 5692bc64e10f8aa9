from typing import Any

from django import forms

from annotation.projects.models import Element, Project, Role
from reviewapp.accounts import mail


class ProjectForm(forms.ModelForm):
    class Meta:
        model = Project
        fields = ["name", "description", "votes_per_sentence"]
        widgets = {"description": forms.Textarea({"rows": 3})}


class SettingsForm(ProjectForm):
    class Meta(ProjectForm.Meta):
        fields = [*ProjectForm.Meta.fields, "retrain_after"]


class ElementForm(forms.ModelForm):
    class Meta:
        model = Element
        fields = ["name", "question", "instructions", "colour", "max_words", "max_spans"]
        widgets = {"instructions": forms.Textarea({"rows": 4})}


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices)


class InvitationForm(RoleForm):
    email = forms.EmailField(
        label="Email address (optional)",
        max_length=254,
        required=False,
        help_text="The link is sent there, and the address is not kept.",
    )

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if not mail.is_set_up():
            del self.fields["email"]
