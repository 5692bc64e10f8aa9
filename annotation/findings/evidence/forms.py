from django import forms

from annotation.findings.evidence.table import MAX_SEARCH_CHARS


class TableFilter(forms.Form):
    search = forms.CharField(required=False, max_length=MAX_SEARCH_CHARS)
    people_only = forms.BooleanField(required=False)
