from django import forms

from annotation.reviews.reporting.exports import SELECTIONS
from annotation.reviews.reporting.full_texts import MAX_REASON_CHARS, STATE_CHOICES
from annotation.reviews.reporting.models import Outcome
from annotation.reviews.screening.models import FullText, Stage
from reviewapp.pages import MAX_SEARCH_CHARS


class FullTextForm(forms.Form):
    """Sent by one button. A reason's button means excluded."""

    document = forms.IntegerField()
    verdict = forms.TypedChoiceField(choices=STATE_CHOICES, required=False, empty_value=FullText.EXCLUDED)
    reason = forms.CharField(required=False, max_length=MAX_REASON_CHARS)
    was = forms.ChoiceField(choices=STATE_CHOICES)
    was_reason = forms.CharField(required=False)


class FullTextFilter(forms.Form):
    state = forms.ChoiceField(choices=STATE_CHOICES, required=False)
    search = forms.CharField(required=False, max_length=MAX_SEARCH_CHARS)
    document = forms.IntegerField(required=False, min_value=1, max_value=2**62)
    after = forms.IntegerField(required=False, min_value=1, max_value=2**62)


class DecisionFileForm(forms.Form):
    file = forms.FileField(
        help_text="An export of Rayyan, ASReview or Picolight as CSV, Excel or RIS. Or your own table, "
        "with the columns title (or doi, or pmid), decision and reason."
    )
    stage = forms.ChoiceField(
        label="Its decisions were made on",
        choices=Stage.choices,
        initial=Stage.SCREENING,
        widget=forms.RadioSelect,
        help_text="In Picolight's own export, this applies only to what another tool has added.",
    )


class ExportForm(forms.Form):
    records = forms.TypedChoiceField(choices=SELECTIONS.items(), required=False, empty_value="all")


class RowFilter(forms.Form):
    outcome = forms.ChoiceField(choices=Outcome.choices, required=False)
