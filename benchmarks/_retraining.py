"""Retrains a model folder as the app would, and scores the result."""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from annotation.commands.progress import TerminalProgress
from benchmarks._harness import span_figures
from inference.spans import model_folder
from inference.spans.model_folder import CARD
from inference.spans.training import Example, Parent, TrainingSettings, train


def f1_after_retraining(data: Path, folder: Path, examples: Sequence[Example]) -> float:
    card = json.loads((folder / CARD).read_bytes())
    parent = Parent(model_folder.load(folder), card["knows_spans"], card["saw_span_labels"])
    settings = TrainingSettings(card["backbone"])
    # As a project would that has no comparator, since ebm-nlp has no votes on it.
    trained = train(
        examples,
        [],
        [key for key in card["elements"] if key != "comparator"],
        settings,
        TerminalProgress(),
        parent,
    )
    with TemporaryDirectory() as scratch:
        model_folder.save(trained.model, Path(scratch), trained.facts)
        return span_figures(data, "--model", scratch)["f1"]
