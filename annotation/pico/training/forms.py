from typing import Any

from django import forms

from annotation.pico.training.models import ModelVersion, Start
from annotation.pico.training.services import suggested_backbone
from annotation.projects.models import Project
from inference.spans.starter import starter_card

NO_MODEL = "none"


class RetrainForm(forms.ModelForm):
    class Meta:
        model = ModelVersion
        fields = ["scheme", "method", "start", "backbone", "epochs", "seed"]
        widgets = {"scheme": forms.RadioSelect, "method": forms.RadioSelect}

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.fields["backbone"].widget.attrs |= {"placeholder": suggested_backbone(), "list": "backbones"}
        starts = [choice for choice in Start.choices if choice[0] != Start.STARTER or starter_card()]
        self.fields["start"].widget = forms.Select(choices=starts)


class LiveModelForm(forms.Form):
    element: forms.Field = forms.ModelChoiceField(None, to_field_name="key")
    # In words, so that a request that leaves it out takes no model away.
    version = forms.RegexField(rf"^({NO_MODEL}|[0-9]{{1,9}})$")

    def __init__(self, project: Project, **options: Any) -> None:
        super().__init__(**options)
        self.fields["element"].queryset = project.elements.all()  # type: ignore[attr-defined]

    def clean_version(self) -> int | None:
        return None if (given := self.cleaned_data["version"]) == NO_MODEL else int(given)
