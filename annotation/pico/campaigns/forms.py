from typing import Any

from django import forms
from django.core.validators import RegexValidator

from annotation.formats.limits import MAX_KNOWN_ANSWER_CHARS
from annotation.pico.campaigns.lifecycle import SETTINGS
from annotation.pico.campaigns.models import Campaign, Reply, State, Use
from annotation.pico.campaigns.moderation import ACTIONS
from annotation.pico.crowd.models import Ruling
from annotation.projects.models import Project

PROLIFIC_ID = RegexValidator(r"\A[A-Za-z0-9]{1,64}\Z")
YES_OR_NO = [("yes", "Yes"), ("no", "No")]
MAX_ID = 2**53


class CampaignForm(forms.ModelForm):
    sections = {
        "Work": ["name", "elements", "imports", "at_most", "votes_per_sentence", "stop_early"],
        "Pay": ["cap", "currency", "pay_per_answer", "budget", "fee_percent"],
        "Prolific": ["completion_code", "screen_out_code"],
        "Quality": ["pass_mark", "min_seconds"],
        "Consent": ["consent"],
    }

    class Meta:
        model = Campaign
        fields = SETTINGS
        widgets = {"consent": forms.Textarea({"rows": 11})}

    def by_section(self) -> dict[str, list[forms.BoundField]]:
        return {title: [self[n] for n in names if n in self.fields] for title, names in self.sections.items()}


class NewCampaignForm(CampaignForm):
    elements: forms.Field = forms.ModelMultipleChoiceField(None, widget=forms.CheckboxSelectMultiple)
    imports: forms.Field = forms.ModelMultipleChoiceField(
        None, label="Abstracts from", widget=forms.CheckboxSelectMultiple
    )
    at_most = forms.IntegerField(
        label="At most this many abstracts",
        min_value=1,
        max_value=10**7,
        required=False,
        help_text="Leave it empty for all. Once a model has read them, those that it doubts most go first.",
    )

    def __init__(self, project: Project, **options: Any) -> None:
        super().__init__(**options)
        elements, imports = self.fields["elements"], self.fields["imports"]
        assert isinstance(elements, forms.ModelChoiceField)
        assert isinstance(imports, forms.ModelChoiceField)
        elements.queryset = elements.initial = project.elements.all()
        imports.queryset = imports.initial = project.imports.filter(added__gt=0).order_by("id")


class StateForm(forms.Form):
    state = forms.ChoiceField(choices=State.choices)


class WorkerActionForm(forms.Form):
    action = forms.ChoiceField(choices=[(name, name) for name in ACTIONS])


class PayoutForm(forms.Form):
    worker = forms.IntegerField(required=False)
    withheld = forms.BooleanField(required=False)


class RulingForm(forms.Form):
    question = forms.IntegerField()
    ruling = forms.ChoiceField(choices=Ruling.choices, required=False)


class UseForm(forms.Form):
    use = forms.ChoiceField(choices=Use.choices, required=False)


class MarkForm(forms.Form):
    question = forms.IntegerField()
    answer = forms.ChoiceField(choices=YES_OR_NO)


class SentenceSearchForm(forms.Form):
    search = forms.CharField(required=False, max_length=200)
    likely = forms.BooleanField(required=False)


class KnownAnswerForm(forms.Form):
    text = forms.CharField(
        label="Sentence", max_length=MAX_KNOWN_ANSWER_CHARS, widget=forms.Textarea({"rows": 2})
    )
    answer = forms.ChoiceField(choices=YES_OR_NO, widget=forms.RadioSelect)
    explanation = forms.CharField(
        required=False,
        max_length=MAX_KNOWN_ANSWER_CHARS,
        widget=forms.Textarea({"rows": 2}),
        help_text="Workers see it with examples and practice.",
    )


class KnownAnswerFileForm(forms.Form):
    file = forms.FileField(
        help_text="A CSV or Excel file with the columns sentence and answer, "
        "and optionally element, use and explanation."
    )


class ProlificForm(forms.Form):
    """The parameters that Prolific adds to a study's link."""

    prolific_pid = forms.CharField(required=False, validators=[PROLIFIC_ID])
    study_id = forms.CharField(required=False, validators=[PROLIFIC_ID])
    session_id = forms.CharField(required=False, validators=[PROLIFIC_ID])


class AnswerForm(forms.Form):
    """One answer or undo from a worker's browser."""

    task = forms.IntegerField(min_value=1, max_value=MAX_ID)
    reply = forms.ChoiceField(choices=Reply.choices, required=False)
    revision = forms.IntegerField(min_value=1, max_value=10**6)
    seconds = forms.FloatField(min_value=0)

    @classmethod
    def clean_json(cls, answer: dict[str, Any]) -> dict[str, Any]:
        """Checks an answer without making a form, which would cost a tenth as much as the whole vote."""
        return {name: field.clean(answer.get(name)) for name, field in cls.base_fields.items()}
