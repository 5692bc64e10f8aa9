"""Measures a new version against the live ones, on development abstracts that neither learnt from."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from annotation.documents.corpus.models import Document, Split
from annotation.pico.review.highlighting import Finding, WantedReading, live_versions, wanted_readings
from annotation.pico.review.models import Completion
from annotation.pico.training import archives
from annotation.pico.training.comparison import SAMPLE
from annotation.pico.training.examples import documents_in, marks_of
from annotation.pico.training.models import ModelVersion
from annotation.pico.training.reading import read
from annotation.projects.models import Element, Project
from inference.encoders.encoder import ElementModel
from inference.metrics import precision_recall_f1, word_pairs
from inference.spans.evaluation import sentence_scores
from inference.spans.examples import Example
from inference.spans.extraction import texts_at_once
from reviewapp.errors import Refusal
from reviewapp.jobs.running import Run

MOST_COMPLETE_ABSTRACTS = 200


@dataclass
class Trial:
    findings: dict[tuple[Document, WantedReading], Finding] = field(default_factory=dict)
    # By element's key. docs/api.md describes an entry.
    held_out: dict[str, dict[str, Any]] = field(default_factory=dict)
    abstracts_per_second: float = 0


def try_out(run: Run, version: ModelVersion, model: ElementModel, dev_examples: Sequence[Example]) -> Trial:
    project, elements, trial = version.project, list(version.elements.all()), Trial()
    documents = _held_out_documents(project)
    complete = {
        element: {d: own.inside for d in documents if (own := marks_of(d).get(element.key)) and own.complete}
        for element in elements
    }

    def measure(model: ElementModel, number: int, its_elements: list[Element], side: str) -> float:
        """Returns the seconds spent on finding spans."""
        run.say(f"Trying the {side} model on {len(documents)} held-out abstracts")
        wanted = wanted_readings(project, dict.fromkeys(its_elements, number))
        started, at_once = time.monotonic(), texts_at_once(model)
        for first in range(0, len(documents), at_once):
            run.check()
            trial.findings |= read(model, documents[first : first + at_once], wanted, run.check)[0]
        seconds = time.monotonic() - started
        sentences = version.facts["scores"] if side == "new" else sentence_scores(model, dev_examples)
        for one in wanted:
            pairs = [
                pair
                for document, true in complete[one.element].items()
                for pair in word_pairs(
                    document.text, [(s.start, s.end) for s in trial.findings[document, one].spans], true
                )
            ]
            trial.held_out[one.element.key][side] = {
                "version": number,
                "sentences": sentences.get(one.element.key),
                "spans": precision_recall_f1(pairs) if pairs else None,
            }
        return seconds

    trial.held_out = {
        element.key: {"abstracts": len(complete[element]), "live": None} for element in elements
    }
    trial.abstracts_per_second = len(documents) / max(measure(model, version.number, elements, "new"), 1e-6)
    live = {element: number for element, number in live_versions(project).items() if element in elements}
    for number in sorted(set(live.values())):
        try:
            rival = archives.load_version(project, number)
        except Refusal as refusal:
            run.say(f"No comparison was made. {refusal}")
        else:
            measure(rival, number, [element for element in live if live[element] == number], "live")
    return trial


def _held_out_documents(project: Project) -> list[Document]:
    dev = documents_in(project, Split.DEV)
    complete = dev.filter(id__in=Completion.objects.values("document"))
    return list(dict.fromkeys([*dev[:SAMPLE], *complete[:MOST_COMPLETE_ABSTRACTS]]))
