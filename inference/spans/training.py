"""Trains a model by either method, from a bare backbone or on top of an earlier model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from inference.encoders.backbones import load_backbone
from inference.encoders.checkpoints import Checkpoint
from inference.encoders.device import describe
from inference.encoders.encoder import ElementModel, explaining_lack_of_memory
from inference.progress import Progress
from inference.spans.classifier import SentenceClassifier
from inference.spans.classifier_training import train_classifier
from inference.spans.evaluation import sentence_scores
from inference.spans.examples import Example
from inference.spans.settings import MASKED, TrainingSettings
from inference.spans.tagger import Tagger
from inference.spans.tagger_training import train_tagger


@dataclass(frozen=True)
class Parent:
    tagger: Tagger
    # From its card: the elements that it, or a model before it, learnt from a corpus of span labels.
    knows_spans: Collection[str] = ()
    saw_span_labels: bool = False


@dataclass(frozen=True)
class Trained:
    model: ElementModel
    # How it was made and how well it did, ready for JSON.
    facts: dict[str, Any]


@explaining_lack_of_memory()
def train(
    examples: Sequence[Example],
    dev_examples: Sequence[Example],
    elements: Sequence[str],
    settings: TrainingSettings,
    progress: Progress,
    parent: Parent | None = None,
    checkpoint: Checkpoint | None = None,
) -> Trained:
    """The masked method takes no parent, and no marks."""
    torch.manual_seed(settings.seed)
    examples, dev_examples = (
        [kept for example in given if (kept := example.about(elements))] for given in (examples, dev_examples)
    )
    progress.say(f"Loading {settings.backbone}")
    model: ElementModel
    if parent:
        model = parent.tagger.copy_for(elements)
    else:
        model = (SentenceClassifier if settings.method == MASKED else Tagger)(
            *load_backbone(settings.backbone), elements
        )
    device = describe(model.device)
    progress.say(f"Training on {len(examples):,} sentences ({device})")

    knows_spans = [key for key in elements if parent and key in parent.knows_spans]
    if isinstance(model, Tagger):
        facts = train_tagger(model, examples, settings, progress, knows_spans, checkpoint)
    else:
        assert isinstance(model, SentenceClassifier)
        facts = train_classifier(model, examples, dev_examples, settings, progress, checkpoint)
    progress.say("Scoring the development sentences")
    facts |= {
        "method": model.method,
        "backbone": settings.backbone,
        "seed": settings.seed,
        "device": device,
        "knows_spans": knows_spans,
        "saw_span_labels": bool(facts.get("corrected_sentences") or (parent and parent.saw_span_labels)),
        "train_sentences": len(examples),
        "dev_sentences": len(dev_examples),
        "scores": sentence_scores(model, dev_examples),
    }
    return Trained(model.eval(), facts)
