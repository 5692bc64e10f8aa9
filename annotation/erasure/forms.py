from django import forms

from annotation.erasure.services import PersonKind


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
