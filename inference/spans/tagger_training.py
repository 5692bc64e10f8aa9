"""Trains a tagger: first on the words that explain the votes, then on reviewers' corrections."""

import math
import random
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from inference.encoders.checkpoints import Checkpoint
from inference.encoders.fitting import Fitter, Plan, plan_for
from inference.encoders.windows import Worded
from inference.progress import Progress
from inference.spans.evaluation import SENTENCES_AT_ONCE
from inference.spans.examples import Example, Marks, count_labels, has_enough
from inference.spans.settings import TrainingSettings
from inference.spans.tagger import Tagger
from inference.spans.tagger_lessons import Lesson, batches_of, with_marks
from inference.spans.word_scorer import word_probabilities

LEARNING_RATE = 1.5e-4
# For a model that knows spans already, and should be nudged and not retaught.
GENTLE_LEARNING_RATE = 3e-5
CORRECTION_LEARNING_RATE = 1e-4
CORRECTION_EPOCHS = 3
# In a "yes" sentence, some word is in a span, so the best is scaled up to certainty, by at most this much.
MAX_BOOST = 10

Rows = Sequence[tuple[Example, Worded]]


def train_tagger(
    tagger: Tagger,
    examples: Sequence[Example],
    settings: TrainingSettings,
    progress: Progress,
    knows_spans: Collection[str] = (),
    checkpoint: Checkpoint | None = None,
) -> dict[str, Any]:
    """Returns the facts of the training. `knows_spans` names the elements that it learnt from span labels."""
    shuffler, checkpoint = random.Random(settings.seed), checkpoint or Checkpoint()
    # No dropout: it is slow on a CPU, and soft targets already restrain the model.
    tagger.eval().encoder.get_input_embeddings().requires_grad_(False)
    readable = [
        (e, s) for e, s in zip(examples, tagger.split([e.text for e in examples]), strict=True) if s.words
    ]
    voted = [(example, sentence) for example, sentence in readable if example.labels]
    corrected = [(example, sentence) for example, sentence in readable if any(example.marks.values())]
    unknown = [
        key for key in tagger.elements if key not in knows_spans and has_enough(count_labels(examples, key))
    ]
    rate = LEARNING_RATE if unknown else GENTLE_LEARNING_RATE
    on_votes = plan_for(len(voted), settings.epochs) if unknown else plan_for(len(voted), settings.epochs, 1)
    on_corrections = plan_for(len(corrected), None, CORRECTION_EPOCHS)
    done, total = 0, on_votes.steps + on_corrections.steps

    def teach(source: str, rows: Rows, targets: Callable[[], list[Tensor]], plan: Plan, rate: float) -> None:
        nonlocal done
        joined, chance = checkpoint.once(source, lambda: (torch.cat(targets()), shuffler.getstate()))
        shuffler.setstate(chance)
        lessons = _lessons(tagger, rows, joined.split([len(sentence.words) for _, sentence in rows]))
        progress.say(f"Learning from {source} on {len(lessons):,} sentences")
        fitter = Fitter(tagger, plan.steps, rate)
        for batch in batches_of(tagger, lessons, plan, shuffler):
            done += 1
            if not checkpoint.skips(done, fitter):
                progress.step(done, total, fitter.step(batch))
                checkpoint.passed(done, fitter)

    if voted:
        teach(
            "votes", voted, partial(_from_votes, tagger, voted, unknown, shuffler, progress), on_votes, rate
        )
    if corrected:
        # Words that nobody decided on keep the model's own opinion.
        guesses = partial(_guesses, tagger, [sentence for _, sentence in corrected], progress)
        teach("corrections", corrected, guesses, on_corrections, CORRECTION_LEARNING_RATE)
    return {
        "epochs": on_votes.epochs,
        "batch_size": on_votes.batch_size,
        "learning_rate": rate,
        "corrected_sentences": len(corrected),
    }


def _lessons(tagger: Tagger, rows: Rows, targets: Sequence[Tensor]) -> list[Lesson]:
    return [
        with_marks(sentence, own, [example.marks.get(key, Marks()) for key in tagger.elements])
        for (example, sentence), own in zip(rows, targets, strict=True)
    ]


def _from_votes(
    tagger: Tagger,
    voted: Rows,
    unknown: Sequence[str],
    shuffler: random.Random,
    progress: Progress,
) -> list[Tensor]:
    """A "no" clears every word. In a "yes" the word scorer picks them, unless the tagger knows better."""
    sentences = [sentence for _, sentence in voted]
    labels = torch.tensor(
        [[float(example.labels.get(key, math.nan)) for key in tagger.elements] for example, _ in voted]
    )
    if len(unknown) < len(tagger.elements):
        targets = _guesses(tagger, sentences, progress)
    else:
        targets = [torch.empty(len(sentence.words), len(unknown)) for sentence in sentences]
    if unknown:
        columns = [tagger.elements.index(key) for key in unknown]
        scored = word_probabilities(tagger, sentences, labels[:, columns], shuffler, progress)
        for own, probabilities, label in zip(targets, scored, labels[:, columns], strict=True):
            own[:, columns] = probabilities.masked_fill(label.isnan(), math.nan)
    for own, label in zip(targets, labels, strict=True):
        own *= torch.where(label == 1, (1 / own.amax(0)).clamp(max=MAX_BOOST), label.nan_to_num(1))
    return targets


def _guesses(tagger: Tagger, sentences: Sequence[Worded], progress: Progress) -> list[Tensor]:
    progress.say("Reading the sentences with the model as it stands")
    guesses: list[Tensor] = []
    for start in range(0, len(sentences), SENTENCES_AT_ONCE):
        progress.check()
        guesses += tagger.within_memory(partial(tagger.read, sentences[start : start + SENTENCES_AT_ONCE]))[0]
    return guesses
