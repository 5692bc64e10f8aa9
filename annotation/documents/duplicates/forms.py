from django import forms

from annotation.documents.duplicates.models import PairState

MAX_ID = 2**63 - 1


class DecisionForm(forms.Form):
    state = forms.ChoiceField(choices=PairState.choices)
    was = forms.ChoiceField(choices=PairState.choices)
    in_queue = forms.BooleanField(required=False)


class ChoiceOfPairs(forms.Form):
    show = forms.ChoiceField(choices=PairState.choices, required=False)
    document = forms.IntegerField(required=False, min_value=1, max_value=MAX_ID)
    start = forms.IntegerField(required=False, min_value=0, max_value=MAX_ID)
    last = forms.IntegerField(required=False, min_value=1, max_value=MAX_ID)


class ByHandForm(forms.Form):
    first = forms.IntegerField(required=False, min_value=1, max_value=MAX_ID)
    second = forms.IntegerField(required=False, min_value=1, max_value=MAX_ID)
    q = forms.CharField(required=False, max_length=500)
