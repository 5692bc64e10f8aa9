from typing import Any

from django import forms

from annotation.formats.limits import MAX_TERM_CHARS


class VocabularyForm(forms.Form):
    file = forms.FileField(
        help_text="MeSH's descriptor XML, or a CSV, TSV or Excel table with the columns id and term, "
        "and if you like synonyms and tree_numbers. It may be gzipped or zipped."
    )


class Choices(forms.Field):
    """Ticked boxes, whose values are `id:CODE` or `term:WORDS`."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[dict[str, str]]:
        return [{kind: words} for kind, _, words in (one.partition(":") for one in value or ())]


class RenamingForm(forms.Form):
    term = forms.CharField(
        label="New name",
        max_length=MAX_TERM_CHARS,
        help_text="If a concept or another group has this name, the two become one.",
        widget=forms.TextInput({"autofocus": True}),
    )


class CorrectionForm(forms.Form):
    concepts = Choices(required=False)
    everywhere = forms.BooleanField(required=False)
    find = forms.CharField(required=False, max_length=MAX_TERM_CHARS)
