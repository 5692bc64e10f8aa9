from django import forms

from annotation.reviews.living.models import Schedule
from annotation.reviews.living.pasted import read_pmids, read_query
from annotation.reviews.living.services import validate_since


class SearchForm(forms.Form):
    query = forms.CharField(
        widget=forms.Textarea({"rows": 4, "spellcheck": "false", "class": "query"}),
        help_text="As in PubMed's search box, such as asthma[mh] AND randomized controlled trial[pt].",
    )
    since = forms.DateField(
        label="Added since",
        required=False,
        input_formats=["%Y-%m-%d"],
        validators=[validate_since],
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        help_text="Empty for all years.",
    )
    schedule = forms.ChoiceField(label="Run", choices=Schedule.choices)
    name = forms.CharField(max_length=120, required=False, help_text="Optional.")

    def clean_query(self) -> str:
        return read_query(self.cleaned_data["query"])


class NewSearchForm(SearchForm):
    schedule = forms.ChoiceField(label="Run", choices=[("", "Once"), *Schedule.choices], required=False)


class IdsForm(forms.Form):
    pmids = forms.CharField(
        label="PubMed ids",
        widget=forms.Textarea({"rows": 4, "spellcheck": "false"}),
        help_text="Numbers, links or citations with a PMID. Up to 100,000.",
    )

    def clean_pmids(self) -> list[int]:
        return read_pmids(self.cleaned_data["pmids"])
