from collections.abc import Iterator
from typing import Any

from django import forms

from annotation.corpus.models import Split, Upload
from annotation.corpus.services import validate_search_date
from annotation.formats.cleaning import clean
from annotation.formats.column_map import IGNORE, MEANINGS

SPLITS = [("", "Training and development (usual)"), *Split.choices]
DATABASE_CHARS = 120


class ImportForm(forms.Form):
    """One file, imported with no preview."""

    file = forms.FileField()
    split = forms.ChoiceField(choices=SPLITS, required=False)


class PasteForm(forms.Form):
    title = forms.CharField(required=False)
    abstract = forms.CharField(required=False, widget=forms.Textarea({"rows": 7}))


class DatabaseForm(forms.Form):
    database = forms.CharField(max_length=DATABASE_CHARS, required=False)
    is_search = forms.NullBooleanField(required=False)


class DetailsForm(forms.Form):
    """Where one waiting file came from. Every file's fields are sent by the page's one Import button."""

    database = forms.CharField(
        max_length=DATABASE_CHARS, required=False, widget=forms.TextInput({"list": "databases"})
    )
    searched_on = forms.DateField(
        label="Search date",
        required=False,
        input_formats=["%Y-%m-%d"],
        validators=[validate_search_date],
        widget=forms.DateInput({"type": "date"}),
    )
    split = forms.ChoiceField(label="Use votes on it for", choices=SPLITS, required=False)

    def __init__(self, upload: Upload, **options: Any) -> None:
        initial = upload.preview.get("details") or {"database": upload.preview["database"]}
        super().__init__(prefix=str(upload.id), initial=initial, **options)
        for field in self.fields.values():
            field.widget.attrs["form"] = "confirm"

    def typed(self) -> dict[str, str]:
        return {field.name: clean(field.data or "")[:DATABASE_CHARS] for field in self}


class ColumnsForm(forms.Form):
    """A meaning for each column of a waiting table. Fields go by position, since a name can be anything."""

    def __init__(self, upload: Upload, **options: Any) -> None:
        super().__init__(auto_id=f"upload-{upload.id}-%s", **options)
        self.columns = upload.preview["columns"]
        for at, column in enumerate(self.columns):
            self.fields[f"column-{at}"] = forms.ChoiceField(
                label=column["name"],
                choices=list(MEANINGS.items()),
                initial=upload.columns.get(column["name"]) or column["recognised"] or IGNORE,
                required=False,
            )

    def rows(self) -> Iterator[tuple[forms.BoundField, dict[str, str]]]:
        return zip(self, self.columns, strict=True)

    def changed_meanings(self) -> dict[str, str]:
        """Those that differ from what the column's name is known for."""
        known = {column["name"]: column["recognised"] or IGNORE for column in self.columns}
        given = {column["name"]: self.cleaned_data[field.name] for field, column in self.rows()}
        changed = {name: meaning for name, meaning in given.items() if meaning not in ("", known[name])}
        # A chosen column replaces the known ones, but the page shows them all as parts of the abstract.
        if "abstract" in changed.values():
            changed |= {name: meaning for name, meaning in given.items() if meaning == "abstract"}
        return changed
