"""Which version is live for each element: an admin's choice, or a new version that has proved no worse.

A new version and the live ones are scored on held-out abstracts: development ones that none has learnt from.
"""

import time
from collections.abc import Collection, Sequence
from typing import Any

from django.db import transaction
from more_itertools import sliced

from annotation.documents.corpus.models import Document, Split
from annotation.pico.campaigns.assessment import mark_stale
from annotation.pico.review import highlighting
from annotation.pico.review.highlighting import Finding, WantedReading, live_versions, wanted_readings
from annotation.pico.review.models import STARTER, Completion, LiveModel, Reading
from annotation.pico.training import versions
from annotation.pico.training.comparison import SAMPLE
from annotation.pico.training.datasets import documents_in, marks_of
from annotation.pico.training.highlighter import read_documents
from annotation.pico.training.models import ModelVersion
from annotation.projects.models import Element, Project
from inference.spans.base import SpanModel
from inference.spans.evaluation import Ranges, Scores, precision_recall_f1, sentence_scores, word_pairs
from inference.spans.training import Example
from reviewapp.errors import Refusal
from reviewapp.jobs.models import Status
from reviewapp.jobs.running import Run

MIN_COMPLETE_ABSTRACTS = 30
MAX_COMPLETE_ABSTRACTS = 200
# How the reason begins when a version waits for an admin. Stored versions record that in no other way.
YOU_DECIDE = "You decide:"

# One element's part of a version's `held_out`. docs/reference/api.md describes it.
HeldOut = dict[str, Any]


def make_live(project: Project, number: int | None, elements: Collection[Element] | None = None) -> None:
    """Makes an admin's choice live, for these elements or for all that it knows. None is no model."""
    if number is None:
        known = list(project.elements.all())
    else:
        versions.require_usable(project, number)
        known = versions.known_elements(project)[number]
    elements = known if elements is None else elements
    if unknown := [element.name for element in elements if element not in known]:
        raise Refusal(f"That model has not learnt {', '.join(unknown)}.")
    with transaction.atomic():
        set_live(project, number, elements)
        project.model_versions.filter(job__status=Status.DONE, elements__in=elements).update(is_decided=True)


def set_live(project: Project, number: int | None, elements: Collection[Element]) -> None:
    """Makes a version live and starts highlighting, in the caller's transaction. It changes no decision."""
    project.lock()
    if number == STARTER:
        LiveModel.objects.filter(element__in=elements).delete()
    else:
        for element in elements:
            LiveModel.objects.update_or_create(element=element, defaults={"version": number})
    # At once, and not by a job that could be cancelled or be kept waiting by a training.
    if number is None and Reading.objects.filter(element__in=elements, shown=True).update(shown=False):
        highlighting.highlights_hidden.send(Project, project=project)
        mark_stale(project)
    highlighting.start_highlighting(project)


def may_go_live(held_out: HeldOut, live_version: int | None) -> tuple[bool, str]:
    """Whether a new version goes live for an element without the admin, and why.

    Sentence scores say nothing of spans, so they never decide.
    """
    if live_version is None:
        return False, f"{YOU_DECIDE} the element had no live model to measure it against."
    new, live = held_out["new"], held_out["live"]
    if live is None or live["version"] != live_version:
        return False, f"{YOU_DECIDE} it was not measured against the live model."
    if (abstracts := held_out["abstracts"]) < MIN_COMPLETE_ABSTRACTS:
        return False, (
            f"{YOU_DECIDE} going live by itself takes {MIN_COMPLETE_ABSTRACTS} development abstracts "
            f"marked complete, and there were {abstracts}."
        )
    if not live["spans"]["f1"] and not new["spans"]["f1"]:
        return False, f"{YOU_DECIDE} neither model found a span that reviewers had accepted."
    if any(new["spans"][measure] < live["spans"][measure] for measure in ("recall", "f1")):
        return False, f"{YOU_DECIDE} its span recall or F1 was worse on {abstracts} complete abstracts."
    return True, f"Went live: its span recall and F1 were no worse on {abstracts} complete abstracts."


def waited_for_admin(held_out: HeldOut) -> bool:
    """Whether `may_go_live` said no when the version was trained."""
    return str(held_out.get("verdict")).startswith(YOU_DECIDE)


class HeldOutTest:
    """Scores a new version, and the live ones that it would replace, on the same held-out abstracts."""

    def __init__(self, run: Run, version: ModelVersion) -> None:
        self.run, self.version, self.project = run, version, version.project
        self.elements = list(version.elements.all())
        dev = documents_in(self.project, Split.DEV)
        complete = dev.filter(id__in=Completion.objects.values("document"))
        # The first few as well, so that the Compare page has something to show.
        self.documents = list(dict.fromkeys([*dev[:SAMPLE], *complete[:MAX_COMPLETE_ABSTRACTS]]))
        self.marks = {document: marks_of(document) for document in self.documents}
        self.held_out: dict[str, HeldOut] = {
            one.key: {"abstracts": len(self._true_spans(one.key)), "live": None} for one in self.elements
        }
        self.findings: dict[tuple[Document, WantedReading], Finding] = {}

    def score_new(self, model: SpanModel) -> float:
        """Scores the new version, and returns how many abstracts it read in a second."""
        numbers = dict.fromkeys(self.elements, self.version.number)
        seconds = self._score("new", model, numbers, self.version.facts["scores"])
        return len(self.documents) / max(seconds, 1e-6)

    def score_live(self, dev_examples: Sequence[Example]) -> None:
        """Scores each live version that loads, on the elements that the new one would take from it."""
        live = {one: number for one, number in live_versions(self.project).items() if one in self.elements}
        for number in sorted(set(live.values())):
            try:
                model = versions.load_version(self.project, number)
            except Refusal as refusal:
                self.run.say(f"No comparison was made. {refusal}")
            else:
                its_own = {one: number for one in live if live[one] == number}
                self._score("live", model, its_own, sentence_scores(model, dev_examples))

    def _score(self, side: str, model: SpanModel, numbers: dict[Element, int], sentences: Scores) -> float:
        """Fills in one side of `held_out` for these elements. Returns the seconds spent on finding spans."""
        self.run.say(f"Trying the {side} model on {len(self.documents)} held-out abstracts")
        wanted = wanted_readings(self.project, numbers)
        started = time.monotonic()
        for part in sliced(self.documents, model.texts_at_once()):
            self.run.check()
            self.findings |= read_documents(model, part, wanted, self.run.check)[0]
        seconds = time.monotonic() - started
        for one in wanted:
            key = one.element.key
            pairs: list[tuple[bool, bool]] = []
            for document, true in self._true_spans(key).items():
                found = [(span.start, span.end) for span in self.findings[document, one].spans]
                pairs += word_pairs(document.text, found, true)
            scores = {"sentences": sentences.get(key), "spans": precision_recall_f1(pairs) if pairs else None}
            self.held_out[key][side] = {"version": one.version, **scores}
        return seconds

    def _true_spans(self, key: str) -> dict[Document, Ranges]:
        """An element's accepted spans, in each abstract that is complete for it."""
        return {d: own[key].inside for d, own in self.marks.items() if key in own and own[key].complete}
