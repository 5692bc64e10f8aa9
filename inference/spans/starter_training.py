"""Trains the starter: one encoder that learns spans from span labels, and PIBOSO from sentence labels."""

import random
from collections.abc import Collection, Iterator, Sequence
from functools import partial

import torch
from more_itertools import sliced
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from inference.encoders.backbones import load_backbone
from inference.encoders.fitting import Fitter, Losses, plan_for
from inference.spans.one_pass import Tagger, batches_of, with_marks
from inference.spans.piboso import LABELS
from inference.spans.training import Example, TrainingProgress

# Each sentence of an abstract, with its PIBOSO labels.
Outlined = Sequence[tuple[str, Collection[str]]]

LEARNING_RATE = 1.5e-4
PIBOSO_EPOCHS_PER_EPOCH = 2
ABSTRACTS_PER_BATCH = 4
# A PIBOSO batch has far fewer labels than a batch of words, and would otherwise drown it out.
PIBOSO_WEIGHT = 0.5


def train_starter(
    examples: Sequence[Example],
    outlined: Sequence[Outlined],
    backbone: str,
    epochs: int,
    progress: TrainingProgress,
) -> Tagger:
    torch.manual_seed(0)
    shuffler = random.Random(0)
    tagger = Tagger(*load_backbone(backbone), list(examples[0].marks)).eval()
    tagger.add_piboso().train()
    # The embeddings are half of the weights. If they never change, they need not be shipped.
    tagger.encoder.get_input_embeddings().requires_grad_(False)

    tagged = [
        with_marks(sentence, torch.zeros(len(sentence.words), len(example.marks)), [*example.marks.values()])
        for example, sentence in zip(examples, tagger.split([e.text for e in examples]), strict=True)
        if sentence.words
    ]
    batches = _interleaved(
        batches_of(tagger, tagged, plan_for(len(tagged), epochs), shuffler),
        _piboso_batches(tagger, outlined, PIBOSO_EPOCHS_PER_EPOCH * epochs, shuffler),
    )
    fitter = Fitter(tagger, len(batches), LEARNING_RATE)
    for done, batch in enumerate(batches, 1):
        progress.step(done, len(batches), fitter.step(batch))
    return tagger.eval()


def _interleaved(*objectives: Sequence[Losses]) -> list[Losses]:
    """Mixes the batches of several objectives, so that each is spread evenly over the training."""
    placed = [(number / len(own), batch) for own in objectives for number, batch in enumerate(own)]
    return [batch for _, batch in sorted(placed, key=lambda pair: pair[0])]


def _piboso_batches(
    tagger: Tagger, outlined: Sequence[Outlined], epochs: int, shuffler: random.Random
) -> list[Losses]:
    order = [abstract for _ in range(epochs) for abstract in shuffler.sample(outlined, len(outlined))]
    return [partial(_piboso_losses, tagger, batch) for batch in sliced(order, ABSTRACTS_PER_BATCH)]


def _piboso_losses(tagger: Tagger, abstracts: Sequence[Outlined]) -> Iterator[Tensor]:
    assert tagger.piboso
    sentences = [sentence for abstract in abstracts for sentence in abstract]
    _, means = tagger(tagger.split([text for text, _ in sentences]))
    logits = torch.cat([tagger.piboso(part) for part in means.split([len(a) for a in abstracts])])
    targets = logits.new_tensor([[label in labels for label in LABELS] for _, labels in sentences])
    yield PIBOSO_WEIGHT * binary_cross_entropy_with_logits(logits, targets)
