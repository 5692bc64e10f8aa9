from django import forms

from annotation.management.archives.models import Restoration


class RestoreForm(forms.ModelForm):
    file = forms.FileField(
        label="Archive", help_text="The zip from a project's Archive page, on any installation."
    )
    field_order = ["file"]

    class Meta:
        model = Restoration
        fields = ["name", "keep_members"]


class HandOverForm(forms.Form):
    username = forms.CharField(max_length=150)
