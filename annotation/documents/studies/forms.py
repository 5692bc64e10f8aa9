from typing import Any

from django import forms

from annotation.documents.studies.linking import MAX_AT_ONCE, MAX_NAME_CHARS

MAX_ID = 2**63 - 1


class Ids(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[int]:
        if len(value or ()) > MAX_AT_ONCE:
            raise forms.ValidationError("These are too many.")
        return [forms.IntegerField(min_value=1, max_value=MAX_ID).clean(one) for one in value or ()]


class Filter(forms.Form):
    show = forms.ChoiceField(
        choices=[(name, name) for name in ("suggested", "linked", "dismissed")], required=False
    )
    search = forms.CharField(required=False, max_length=300)


class LinkForm(forms.Form):
    documents = Ids()


class AnswerForm(forms.Form):
    number = forms.CharField()
    shown = Ids()
    documents = Ids(required=False)
    dismiss = forms.BooleanField(required=False)


class StudyForm(forms.Form):
    """A new name, or a report to take out."""

    name = forms.CharField(required=False, max_length=MAX_NAME_CHARS)
    unlink = forms.IntegerField(required=False, min_value=1, max_value=MAX_ID)
