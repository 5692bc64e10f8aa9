"""One taught element's head: a few small networks over the word vectors of an encoder that never changes.

Three convolutional taggers score the words, and where spans begin and end. A sentence's probability joins
their best word, a linear model of the whole sentence, and whether an earlier or later sentence of the
abstract already says the same.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear, pad

from inference.spans.word_vectors import PlacedSentence

TAGGERS = 3
WIDTH = 32
# How far each layer looks to either side, in words.
REACHES = (1, 2, 4)
DROPOUT, INPUT_DROPOUT, WORD_DROPOUT = 0.3, 0.1, 0.1
# A place in an abstract is described by its nearness to each of these, and by being first or last.
LANDMARKS = (0.1, 0.25, 0.4, 0.55, 0.7, 0.85)
PLACE_FEATURES = len(LANDMARKS) + 2
# So that a few features can weigh as much as hundreds from the encoder.
PLACE_WEIGHT = 3
COPIES_OF_REPEATS = 16
REPEAT_FEATURES = 3 * COPIES_OF_REPEATS


@dataclass(frozen=True)
class Sentences:
    """Sentences with their words laid end to end, so that there is no padding."""

    each: Sequence[PlacedSentence]

    @cached_property
    def vectors(self) -> Tensor:
        return torch.cat([torch.cat([sentence.vectors for sentence in self.each]), self.repeats], 1)

    @cached_property
    def repeats(self) -> Tensor:
        return torch.cat([sentence.repeats for sentence in self.each]).repeat(1, COPIES_OF_REPEATS)

    @cached_property
    def lengths(self) -> list[int]:
        return [len(sentence.words) for sentence in self.each]

    @cached_property
    def owners(self) -> Tensor:
        """Each word's sentence."""
        return torch.arange(len(self.each)).repeat_interleave(torch.tensor(self.lengths))

    @cached_property
    def places(self) -> Tensor:
        number, among = torch.tensor([(one.number, one.among) for one in self.each]).T[..., None]
        nearness = (-(((number / (among - 1).clamp(min=1) - torch.tensor(LANDMARKS)) / 0.15) ** 2)).exp()
        return PLACE_WEIGHT * torch.cat([number == 0, number == among - 1, nearness], 1) * (among > 1)

    @cached_property
    def summaries(self) -> Tensor:
        """What the linear model reads."""
        blank, owners = (
            torch.zeros(len(self.each), REPEAT_FEATURES),
            self.owners[:, None].expand_as(self.repeats),
        )
        repeats = [
            blank.scatter_reduce(0, owners, self.repeats, how, include_self=False) for how in ("mean", "amax")
        ]
        return torch.cat([torch.stack([one.pooled for one in self.each]), *repeats, self.places], 1)


class WordTagger(nn.Module):
    """Gives each word its three logits, and each sentence that of its best word, moved by its place."""

    def __init__(self, mean: Tensor, scale: Tensor) -> None:
        super().__init__()
        self.mean, self.scale = nn.Buffer(mean.clone()), nn.Buffer(scale.clone())
        self.narrow = nn.Linear(len(mean), WIDTH)
        self.layers = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in REACHES)
        self.word = nn.Linear(WIDTH, 1)
        self.place = nn.Linear(PLACE_FEATURES, 1)
        self.edges = nn.Linear(WIDTH, 2)

    def forward(self, sentences: Sentences) -> tuple[Tensor, Tensor]:
        owners, count = sentences.owners, len(sentences.each)

        def dropped(values: Tensor) -> Tensor:
            # A whole sentence at a time, which takes far fewer random numbers.
            return values * self._kept(DROPOUT, count, WIDTH)[owners] if self.training else values

        # Standardising the weights is the same as standardising the words, and much less work.
        weight = self.narrow.weight * self.scale * self._kept(INPUT_DROPOUT, len(self.scale))
        hidden = gelu(linear(sentences.vectors, weight, self.narrow.bias - weight @ self.mean))
        hidden = hidden * self._kept(WORD_DROPOUT, len(owners), 1)
        for reach, layer in zip(REACHES, self.layers, strict=True):
            own = dropped(hidden)
            before, after = (own.roll(by, 0) * (owners.roll(by) == owners)[:, None] for by in (reach, -reach))
            hidden = hidden + gelu(layer(torch.cat([before, own, after], 1)))
        inside = self.word(hidden := dropped(hidden))
        best = torch.zeros(count).scatter_reduce(0, owners, inside[:, 0], "amax", include_self=False)
        return torch.cat([inside, self.edges(hidden)], 1), best + self.place(sentences.places)[:, 0]

    def _kept(self, rate: float, *shape: int) -> Tensor:
        return (torch.rand(shape) > rate) / (1 - rate) if self.training else torch.ones(shape)


class ElementHead(nn.Module):
    """All that is learnt for one element. It runs on the CPU, since its work is many small steps."""

    def __init__(self, taggers: Sequence[WordTagger]) -> None:
        super().__init__()
        self.taggers = nn.ModuleList(taggers)
        self.sentence = nn.Linear(2 * len(taggers[0].mean) + PLACE_FEATURES, 1)
        self.context = nn.Linear(3, 1)

    @classmethod
    def blank(cls, dimensions: int) -> Self:
        features = dimensions + REPEAT_FEATURES
        return cls([WordTagger(torch.zeros(features), torch.ones(features)) for _ in range(TAGGERS)])

    @torch.no_grad()
    def forward(self, sentences: Sentences) -> tuple[Sequence[Tensor], Tensor]:
        """Each sentence's logits by word, and its probability. Each abstract must be whole."""
        words, tagged = (
            torch.stack(own).mean(0) for own in zip(*(t(sentences) for t in self.taggers), strict=True)
        )
        alone = (tagged + self.sentence(sentences.summaries)[:, 0]) / 2
        return words.split(sentences.lengths), self.context(in_context(sentences.each, alone))[:, 0].sigmoid()


def in_context(sentences: Sequence[PlacedSentence], logits: Tensor) -> Tensor:
    """Each sentence's logit, and the highest probabilities before it and after it in its abstract."""
    sizes = [sentence.among for sentence in sentences if sentence.number == 0]
    rows = nn.utils.rnn.pad_sequence(list(logits.sigmoid().split(sizes)), batch_first=True)
    before = pad(rows, (1, 0)).cummax(1).values[:, :-1]
    after = pad(rows, (0, 1)).flip(1).cummax(1).values.flip(1)[:, 1:]
    is_real = torch.arange(rows.shape[1]) < torch.tensor(sizes)[:, None]
    return torch.stack([logits, before[is_real], after[is_real]], 1)
