"""The boxes on the page that corrects a link."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from annotation.findings.concepts.lookup import concepts_in, suggestions
from annotation.projects.models import Project
from inference.concepts.names import key_of

OFFERED = 8


@dataclass(frozen=True)
class Choice:
    code: str
    term: str
    ticked: bool = False

    @property
    def value(self) -> str:
        return f"id:{self.code}" if self.code else f"term:{self.term}"


def choices(project: Project, ticked: Sequence[Mapping[str, str]], typed: str) -> list[Choice]:
    """Those that are ticked, then what the typed words find in any branch, then the words themselves."""
    codes = [one["id"] for one in ticked if one.get("id")]
    terms = dict(project.concepts.filter(code__in=codes).values_list("code", "term"))
    boxes = [Choice(code, terms[code], True) for code in codes if code in terms]
    boxes += [Choice("", one["term"], True) for one in ticked if one.get("term") and not one.get("id")]
    if key := key_of(typed):
        found = [*suggestions(project, typed, limit=OFFERED), *concepts_in(project, typed)]
        boxes += [Choice(concept.code, concept.term) for concept in found]
        # Another spelling of a group's name renames it.
        if not any(box.code and key_of(box.term) == key for box in boxes):
            boxes.append(Choice("", typed))
    return [box for at, box in enumerate(boxes) if all(box.value != other.value for other in boxes[:at])]
