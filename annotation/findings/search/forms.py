from typing import Any

from django import forms

from annotation.findings.search.evidence_map import SIZES, usual_axes
from annotation.projects.models import Project


class MapForm(forms.Form):
    """What is left out takes its usual value. On the page, its fields are sent with the search's own form."""

    def __init__(self, project: Project, given: Any) -> None:
        down, across = usual_axes(project)
        usual = {"rows": down.key, "columns": across.key, "size": SIZES[0]}
        super().__init__({name: given.get(name) or value for name, value in usual.items()})
        elements = {element.key: element for element in project.elements.all()}
        axis = {"choices": [(key, one.name) for key, one in elements.items()], "coerce": elements.get}
        size = {"choices": [(n, f"Top {n}") for n in SIZES], "coerce": int, "label": "Show"}
        fields: dict[str, Any] = {"rows": axis, "columns": axis, "size": size}
        for name, options in fields.items():
            self.fields[name] = forms.TypedChoiceField(widget=forms.Select({"form": "search"}), **options)
