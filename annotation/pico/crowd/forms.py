from django import forms

from annotation.pico.crowd.models import Answer


class VoteForm(forms.Form):
    question = forms.IntegerField()
    answer = forms.ChoiceField(choices=Answer.choices)


class UndoForm(forms.Form):
    undo = forms.IntegerField()


class ElementFilter(forms.Form):
    element = forms.CharField(required=False)
