"""Fine-tunes Sent2Span's sentence classifier, and keeps the epoch with the best development F1."""

import random
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from inference.encoders.batches import passes, shuffled_batches
from inference.encoders.checkpoints import Checkpoint
from inference.encoders.fitting import Fitter, plan_for
from inference.progress import Progress
from inference.spans.classifier import SentenceClassifier
from inference.spans.evaluation import sentence_scores
from inference.spans.examples import Example
from inference.spans.settings import TrainingSettings

LEARNING_RATE = 5e-5
UNLABELLED = -100


def train_classifier(
    classifier: SentenceClassifier,
    examples: Sequence[Example],
    dev_examples: Sequence[Example],
    settings: TrainingSettings,
    progress: Progress,
    checkpoint: Checkpoint | None = None,
) -> dict[str, Any]:
    """Returns the facts of the training."""
    shuffler, checkpoint = random.Random(settings.seed), checkpoint or Checkpoint()
    encoded = classifier.encode([example.text for example in examples])
    labels = torch.tensor(
        [[int(example.labels.get(key, UNLABELLED)) for key in classifier.elements] for example in examples]
    )
    plan = plan_for(len(examples), settings.epochs)
    fitter = Fitter(classifier, plan.steps, LEARNING_RATE)

    def losses(batch: list[int]) -> Iterator[Tensor]:
        labelled = int((labels[batch] != UNLABELLED).sum())
        for group in passes(encoded, classifier.pieces_per_pass, among=batch):
            logits = classifier(*classifier.padded([encoded[number] for number in group])).flatten(0, 1)
            wanted = labels[group].flatten().to(classifier.device)
            yield cross_entropy(logits, wanted, ignore_index=UNLABELLED, reduction="sum") / labelled

    done = 0
    best: dict[str, Any] = checkpoint.once("best", lambda: {"f1": -1.0})
    for epoch in range(1, plan.epochs + 1):
        classifier.train()
        for batch in shuffled_batches(encoded, plan.batch_size, shuffler):
            done += 1
            if not checkpoint.skips(done, fitter):
                progress.step(done, plan.steps, fitter.step(partial(losses, batch)))
                checkpoint.passed(done, fitter)
        if done < checkpoint.resumed_at:
            continue
        f1 = fmean(score["f1"] for score in sentence_scores(classifier, dev_examples).values())
        progress.say(f"Epoch {epoch} of {plan.epochs}: development F1 {f1:.3f}")
        if f1 >= best["f1"]:
            weights = {name: value.to("cpu", copy=True) for name, value in classifier.state_dict().items()}
            best |= {"f1": f1, "epoch": epoch, "weights": weights}

    classifier.load_state_dict(best["weights"])
    progress.say(f"Kept epoch {best['epoch']}")
    return {
        "epochs": plan.epochs,
        "best_epoch": best["epoch"],
        "batch_size": plan.batch_size,
        "learning_rate": LEARNING_RATE,
    }
