from typing import Any

from django import forms

from annotation.formats.cleaning import TOO_DEEP, TOO_MANY_DIGITS, is_too_deep
from annotation.pico.review.assignments import MAX_AT_ONCE, reviewers_of
from annotation.pico.review.decisions import require_few_enough
from annotation.pico.review.listing import Status
from annotation.pico.review.models import SpanVerdict
from annotation.projects.models import Project
from reviewapp.accounts.models import User
from reviewapp.pages import MAX_SEARCH_CHARS


class DocumentFilter(forms.Form):
    search = forms.CharField(required=False, max_length=MAX_SEARCH_CHARS)
    source = forms.IntegerField(required=False)
    status = forms.ChoiceField(choices=Status.choices, required=False)


class DecisionForm(forms.Form):
    element = forms.CharField()
    start = forms.IntegerField()
    end = forms.IntegerField()
    verdict = forms.ChoiceField(choices=SpanVerdict.choices)
    was = forms.TypedChoiceField(choices=SpanVerdict.choices, required=False, empty_value=None)


class ShallowJSONField(forms.JSONField):
    def to_python(self, value: Any) -> Any:
        if is_too_deep(value or ""):
            raise forms.ValidationError(TOO_DEEP)
        try:
            return super().to_python(value)
        except ValueError as error:
            raise forms.ValidationError(TOO_MANY_DIGITS) from error


class ChangesForm(forms.Form):
    changes = ShallowJSONField()

    def clean_changes(self) -> list[dict[str, Any]]:
        given = self.cleaned_data["changes"]
        if isinstance(given, list) and all(isinstance(one, dict) for one in given):
            require_few_enough(given)
            decisions = [DecisionForm(one) for one in given]
            if all(decision.is_valid() for decision in decisions):
                return [decision.cleaned_data for decision in decisions]
        raise forms.ValidationError("These are not decisions.")


class WordsForm(forms.Form):
    """Typed words, or the offsets of selected ones."""

    element = forms.CharField()
    words = forms.CharField(required=False, max_length=2000)
    start = forms.IntegerField(required=False)
    end = forms.IntegerField(required=False)


class UndoForm(forms.Form):
    undo = forms.IntegerField(min_value=1)


class NoteForm(forms.Form):
    note = forms.CharField(required=False)
    delete_note = forms.IntegerField(required=False)


class AssignForm(forms.Form):
    reviewers: forms.Field = forms.ModelMultipleChoiceField(
        None,
        widget=forms.CheckboxSelectMultiple,
        help_text="Each abstract goes to two of them, in even shares.",
    )
    source: forms.Field = forms.ModelChoiceField(
        None, label="Abstracts from", empty_label="All imports", required=False
    )
    at_most = forms.IntegerField(
        label="At most this many, chosen at random",
        min_value=1,
        max_value=MAX_AT_ONCE,
        required=False,
        help_text=f"Leave it empty for all, up to {MAX_AT_ONCE:,} at a time.",
    )

    def __init__(self, project: Project, **options: Any) -> None:
        super().__init__(**options)
        self.fields["reviewers"].queryset = reviewers_of(project)  # type: ignore[attr-defined]
        self.fields["source"].queryset = project.imports.filter(added__gt=0)  # type: ignore[attr-defined]


class HandOverForm(forms.Form):
    # Anyone, since they may have left the project.
    reviewer = forms.ModelChoiceField(User.objects.all())
    to: forms.Field = forms.ModelChoiceField(None, required=False)

    def __init__(self, project: Project, **options: Any) -> None:
        super().__init__(**options)
        self.fields["to"].queryset = reviewers_of(project)  # type: ignore[attr-defined]
