"""Teaches a tagger given probabilities for words."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from inference.encoders.batches import passes, shuffled_batches
from inference.encoders.fitting import Losses, Plan
from inference.encoders.windows import Worded
from inference.spans.examples import Marks
from inference.spans.tagger import Tagger


@dataclass(frozen=True)
class Lesson:
    sentence: Worded
    # By word and element. NaN where nothing is known.
    targets: Tensor

    def __len__(self) -> int:
        return sum(len(window.pieces) for window in self.sentence.windows)


def with_marks(sentence: Worded, targets: Tensor, marks: Sequence[Marks]) -> Lesson:
    """People's decisions, one `Marks` for each element, override the targets. Inside wins over outside."""
    targets = targets.clone()
    for column, decided in enumerate(marks):
        if decided.complete:
            targets[:, column] = 0
        for target, spans in ((0, decided.outside), (1, decided.inside)):
            for left, right in spans:
                touched = [n for n, (start, end) in enumerate(sentence.words) if start < right and left < end]
                targets[touched, column] = target
    return Lesson(sentence, targets)


def batches_of(
    tagger: Tagger, lessons: Sequence[Lesson], plan: Plan, shuffler: random.Random
) -> list[Losses]:
    return [
        partial(_losses, tagger, [lessons[number] for number in batch])
        for _ in range(plan.epochs)
        for batch in shuffled_batches(lessons, plan.batch_size, shuffler)
    ]


def _losses(tagger: Tagger, batch: Sequence[Lesson]) -> Iterator[Tensor]:
    known_in_batch = max(1, sum(int((~lesson.targets.isnan()).sum()) for lesson in batch))
    for group in passes(batch, tagger.pieces_per_pass):
        logits = torch.cat(tagger([batch[number].sentence for number in group])[0])
        targets = torch.cat([batch[number].targets for number in group]).to(tagger.device)
        known = ~targets.isnan()
        yield (
            binary_cross_entropy_with_logits(logits[known], targets[known], reduction="sum") / known_in_batch
        )
